// The host's calls that this package makes beyond those of package cmpi, whose weak.h gives the reason.
#include "../../internal/comm/provider/cmpi/weak.h"

#define HOST_CALLS(X) \
    X(Errhandler_c2f) X(Get_library_version) X(Grequest_complete) X(Grequest_start) X(Info_create) X(Info_free) \
    X(Info_get) X(Info_get_nkeys) X(Info_get_nthkey) X(Info_set) X(Pack) X(Request_free) \
    X(Status_set_cancelled) X(Status_set_elements_x) X(Type_c2f) X(Type_create_keyval) X(Type_get_attr) X(Type_get_contents) X(Type_get_contents_c) \
    X(Type_get_envelope) X(Type_get_envelope_c) X(Type_get_extent_x) X(Type_get_name) X(Type_get_true_extent_x) \
    X(Type_set_attr) X(Type_size_x) X(Type_toint)

HOST_CALLS(WEAK_CALL)

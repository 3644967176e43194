# Helpers for the scripts in steps/, which run from the repository's root.
set -euo pipefail

# With a release's flags and no debug information, all builds share their compiled packages.
# The step lint vets the code, so go test need not.
export GOFLAGS="-buildvcs=false -trimpath -gcflags=all=-dwarf=false -vet=off"

# need_apt PACKAGE...: installs the Debian packages that are missing.
need_apt() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Steps that run side by side take turns.
apt_get() { DEBIAN_FRONTEND=noninteractive flock /var/lock/gompio-apt apt-get -qq -o DPkg::Lock::Timeout=300 "$@"; }

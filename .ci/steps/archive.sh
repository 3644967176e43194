#!/usr/bin/env bash
# The release archive, unpacked where there is no Go: the cases under six MPIs, and Python, through "gompio exec".
. .ci/lib.sh
need_apt gcc g++ libc6-dev binutils man-db environment-modules
hosts=mpich,mpich-abi,openmpi,debian-mpich,debian-openmpi,intel version=v0.999.0 arch=$(go env GOHOSTARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

apt_get update
for peer in ${hosts//,/ } openmpi-python; do scripts/peer prefix "$peer" >/dev/null; done &
installing=$!
scripts/release $version "$work" "linux/$arch"
go test -c -tags integration -o "$work/tests" ./cmd/libgompio
wait $installing

(cd "$work" && sha256sum --check --quiet SHA256SUMS && tar -xf gompio-*.tar.gz)
mkdir "$work/path"
ln -s /usr/bin/* "$work/path"
rm -f "$work/path/go"
cd cmd/libgompio
PATH=$work/path "$work/tests" -test.timeout 10m -archive "$work/gompio-$version-linux-$arch" -hosts $hosts \
  -test.run 'TestCases|TestArchive|TestCXX|TestMpi4py|TestH5py|TestProcessWithoutMPI|TestProgress|TestFinalize|TestInterface//(arguments|datarep|handlers|requests|types)|TestParity//(error|handler)' \
  -test.skip 'TestCases///CLIQUES=2|TestInterface/^(mpich|openmpi)$|TestParity/^(mpich|openmpi)$'

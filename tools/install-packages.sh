#!/bin/sh
# Installs those of the named Debian packages that are missing. Where it cannot, it names them.
set -eu

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. If the build fails, install what they call: $*" >&2
  exit 0
fi

missing=
for package in "$@"; do
  dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] && as_root=env || as_root="sudo env"
apt="$as_root DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300"
echo "Installing:$missing" >&2
$apt update >&2 || true
if ! $apt install -y --no-install-recommends $missing >/dev/null; then
  echo "Cannot install these packages:$missing" >&2
  echo "As root, run: apt-get install$missing" >&2
  exit 1
fi

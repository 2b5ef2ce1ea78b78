#!/bin/sh
# Runs the pinned Gradle: a copy that is already here, else conda-forge's, else the wrapper's download.
set -eu

root=$(cd "$(dirname "$0")" && pwd -P)
version=$(sed -n 's/^distributionUrl=.*gradle-\(.*\)-bin\.zip.*/\1/p' "$root/gradle/wrapper/gradle-wrapper.properties")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tandem
conda=$cache/gradle-$version

run_if_pinned() {
  launcher=$1
  shift
  if [ -x "$launcher" ] && [ -f "$(dirname "$(realpath "$launcher")")/../lib/gradle-launcher-$version.jar" ]; then
    exec "$launcher" "$@"
  fi
}

run_if_pinned "$conda/bin/gradle" "$@"
run_if_pinned "$(command -v gradle || true)" "$@"
for downloaded in "${GRADLE_USER_HOME:-$HOME/.gradle}/wrapper/dists/gradle-$version-bin"/*/"gradle-$version"; do
  run_if_pinned "$downloaded/bin/gradle" "$@"
done

if command -v micromamba >/dev/null; then
  echo "Installing Gradle $version from conda-forge into $conda" >&2
  mkdir -p "$cache"
  staging=$(mktemp -d "$cache/staging.XXXXXX")
  # Installed aside and renamed, so that no other build sees half of it.
  if micromamba create -q -y -p "$staging/env" --no-deps --override-channels -c conda-forge "gradle=$version" >&2; then
    mv "$staging/env/share/gradle-$version" "$cache/" 2>/dev/null || true
  fi
  rm -rf "$staging"
  run_if_pinned "$conda/bin/gradle" "$@"
fi

exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx64m -jar "$root/gradle/wrapper/gradle-wrapper.jar" "$@"

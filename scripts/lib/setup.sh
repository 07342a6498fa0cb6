# shellcheck shell=bash
# Shared by the scripts: installs what is missing, and builds. Source it; do not run it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# With relative paths, ccache also serves builds of a copy of the tree.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root}

say() { printf '==> %s\n' "$*" >&2; }

packages_for() {
  case $1 in
    build) echo g++ cmake ninja-build ccache libhwy-dev libfmt-dev zlib1g-dev libcli11-dev \
      nlohmann-json3-dev libfast-float-dev libeigen3-dev libutf8proc-dev libopenblas0 ;;
    test) echo libgtest-dev libbenchmark-dev ;;
    lint) echo git clang-format-19 clang-tidy-22 libomp-22-dev shellcheck ;;
    fuzz) echo clang-22 libclang-rt-22-dev ;;
    browser) echo chromium ;;
    peers) echo r-cran-mixsqp time ;;
    python) echo python3 python3-venv python3-dev ;;
    installs) echo git dpkg-dev file ;;
    bare) echo mmdebstrap ;;
  esac
}

# install_missing GROUP...
install_missing() {
  local group package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    for group in "$@"; do
      say "Not a Debian system, so assuming the equivalents of: $(packages_for "$group")"
    done
    return
  fi
  for group in "$@"; do
    for package in $(packages_for "$group"); do
      [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        missing+=("$package")
    done
  done
  ((${#missing[@]})) || return 0
  say "Installing missing Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "That needs root, and sudo is missing. As root, run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# configure_preset NAME [OPTION...]: also sets `build` to its folder.
configure_preset() {
  build=$root/build/$1
  cmake -S "$root" --preset "$1" "${@:2}" --no-warn-unused-cli >/dev/null
}

# build_preset NAME [TARGET...]
build_preset() {
  local targets=("${@:2}")
  say "Building the '$1' preset in build/$1"
  configure_preset "$1"
  cmake --build "$build" --target "${targets[@]:-all}" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

# run_ctest [OPTION...], in `build`. Tests run side by side, so their idle threads must not spin.
run_ctest() {
  OMP_WAIT_POLICY=passive ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure \
    --no-tests=error "$@"
}

# The kernels take minutes to compile, so the demo builds them only where a GPU could run them.
build_for_demo() {
  local targets=(bregot_command bregot_demo_forecasts)
  if nvidia-smi -L >/dev/null 2>&1; then build_preset release; else build_preset cpu "${targets[@]}"; fi
}

# python_tools NAME PACKAGE...: makes sure of a virtual environment, and sets `venv` to it.
python_tools() {
  venv=$root/build/venv-$1
  shift
  [[ -f $venv/packages && $(<"$venv/packages") == "$*" ]] && return
  install_missing python
  say "Installing from PyPI into ${venv#"$PWD"/}: $*"
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
  echo "$*" >"$venv/packages"
}

nanobind=nanobind==3.1.0

# The libraries and the peers of bregot.torch and bregot.jax. Sets `venv` to them.
layer_tools() {
  python_tools layers pytest numpy narwhals array-api-compat pandas torch jax entmax pot geomloss
}

# The dev preset with the Python package. It also sets `venv` to the tools that test and lint that.
configure_dev() {
  install_missing python
  python_tools dev "$nanobind" ruff==0.17.8 mypy==2.5.0 pytest numpy narwhals array-api-compat \
    pandas polars pyarrow scikit-learn matplotlib 'dask[distributed]' \
    ${BREGOT_FULL_TESTS:+torch jax}
  configure_preset dev -DBREGOT_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python"
}

# shellcheck shell=bash disable=SC2034,SC2154
# For the scripts beside this one. Puts tools and libraries under $root/.deps, and sets $compiler, $torch and $options.

say() { echo "opbench: $*" >&2; }
fail() { say "$*" && exit 2; }

# Runs a command, and shows what it printed only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 9>&-) || { echo "$output" >&2 && fail "this failed: $*"; }
}

# once MARK CONTENT MESSAGE COMMAND...: runs the command, unless it has succeeded for this content.
once() {
  local mark=$1 content=$2 message=$3
  shift 3
  [[ $(cat "$mark" 2>/dev/null) != "$content" ]] || return 0
  say "$message"
  "$@"
  echo "$content" >"$mark"
}

# The memory limits, in bytes, of this process's control groups and of those above them.
memory_limits() {
  local controllers group
  while IFS=: read -r _ controllers group; do
    [[ -z $controllers || $controllers == memory ]] || continue
    while :; do
      cat "/sys/fs/cgroup/$controllers$group"/memory.{max,limit_in_bytes} 2>/dev/null || true
      [[ $group == */* ]] || break
      group=${group%/*}
    done
  done </proc/self/cgroup
}

# One for each core, if memory allows: a compile takes up to 2 GB.
compile_jobs() {
  memory_limits | awk -v jobs="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" '
    function fit(bytes) { if (bytes < 2e9 * jobs) jobs = int(bytes / 2e9) }
    /^MemAvailable/ { fit($2 * 1024) }
    /^[0-9]+$/ { fit($1 + 0) }
    END { print (jobs < 1 ? 1 : jobs) }' - /proc/meminfo
}

has_nvidia_driver() { [[ -e /dev/nvidiactl ]] || nvidia-smi -L >/dev/null 2>&1; }

conda_tool() { type -P micromamba mamba conda | head -n 1 || true; }

# install_environment PREFIX FILE...: the packages of environment files, from conda-forge alone.
install_environment() {
  local prefix=$1 action=install tool packages
  shift
  tool=$(conda_tool)
  [[ $tool ]] || fail "$prefix needs updating: put micromamba, mamba or conda on PATH, or remove .deps"
  [[ -d $prefix/conda-meta ]] || { action=create && rm -rf "$prefix"; }
  mapfile -t packages < <(sed -n 's/^  - //p' "$@")
  # The oldest glibc that libtorch runs on, so that a bundle's opbench runs there too.
  [[ ${packages[*]} != *gxx* ]] || packages+=("sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.28")
  quietly "$tool" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
}

# install_wheels FOLDER PACKAGE...: into a virtual environment.
install_wheels() {
  local folder=$1
  shift
  [[ -x $folder/bin/pip ]] || quietly python3 -m venv "$folder"
  quietly "$folder/bin/pip" install --no-compile "$@"
}

# provide_tools WITH_TESTS: a compiler, CMake and the libraries other than libtorch.
provide_tools() {
  if [[ -d $root/.deps/cpu/conda-meta || $(conda_tool) ]]; then
    # Resolved, so that several work trees can share one environment through a link.
    prefix=$(readlink -m "$root/.deps/cpu")
    # A conda prefix holds its own path, so one that has moved is made again.
    [[ ! -f $prefix/.place || $(<"$prefix/.place") == "$prefix" ]] || rm -rf "$prefix"
    once "$prefix/.installed" "$(<"$root/environment.yml")" "installing libtorch and a compiler into .deps/cpu" \
      install_environment "$prefix" "$root/environment.yml"
    echo "$prefix" >"$prefix/.place"
    ! $1 || once "$prefix/.installed-tests" "$(<"$root/tests/environment.yml")" "installing what the tests need" \
      install_environment "$prefix" "$root/environment.yml" "$root/tests/environment.yml"
    compiler=$prefix/bin/g++
    options+=("-DCMAKE_PREFIX_PATH=$prefix")
  else
    ! $1 || fail "the tests need conda-forge's packages: put micromamba, mamba or conda on PATH"
    if ! compiler=$(type -P "${CXX:-g++}") || ! python3 -c 'import ensurepip' 2>/dev/null; then
      fail "install micromamba, mamba or conda; or else g++ 12 or later and python3 with venv"
    fi
    prefix=$root/.deps/venv
    once "$prefix/.installed" "cmake ninja" "no conda tool is on PATH; installing CMake into .deps/venv" \
      install_wheels "$prefix" cmake ninja
  fi
  export PATH=$prefix/bin:$PATH
}

pinned_libtorch() { sed -n 's/^  - libtorch=\([^=]*\).*/\1/p' "$root/environment.yml"; }

provide_cpu_libtorch() {
  torch=$prefix
  [[ -d $prefix/conda-meta ]] || provide_wheel "$prefix" "$(pinned_libtorch)"
}

# PyTorch's own wheel brings every CUDA library and header with it. Its default CUDA is 13 from 2.11 on, which
# needs driver 580; 2.10 is the last on CUDA 12.
provide_cuda_libtorch() {
  local driver version
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -m 1 -o '^[0-9]*' || true)
  version=$(pinned_libtorch)
  ((${driver:-580} >= 580)) || version=2.10.0
  python3 -c 'import ensurepip' 2>/dev/null || install_environment "$prefix" <(echo '  - python=3.13')
  provide_wheel "$root/.deps/cuda" "$version"
}

# provide_wheel FOLDER VERSION
provide_wheel() {
  once "$1/.torch" "$2" "installing PyTorch $2 into ${1#"$root/"}; it is a download of about 3 GB" \
    install_wheels "$1" "torch==$2"
  torch=$(libtorch_of "$1/bin/python")
}

# provide_python: conda-forge's Python and PyTorch, beside the libtorch that they share.
provide_python() {
  compgen -G "$prefix/conda-meta/pytorch-[0-9]*" >/dev/null && return
  say "this needs Python, so PyTorch is installed into .deps/cpu"
  install_environment "$prefix" "$root/environment.yml" <(printf '  - %s\n' python=3.13 "pytorch=$(pinned_libtorch)=cpu*")
}

# The interpreter, given that or its environment. Nothing for a folder that has only libtorch.
python_of() {
  local python=$1
  [[ ! -d $1 ]] || python=$1/bin/python
  if python=$(type -P "$python") && "$python" -c 'import importlib.util as u; exit(not u.find_spec("torch"))'; then
    realpath --no-symlinks "$python"
  fi
}

# The folder with libtorch's include/ and lib/, given that folder, an environment or a Python.
libtorch_of() {
  local python
  if [[ -e $1/lib/libtorch_cpu.so ]]; then
    realpath "$1"
  elif python=$(python_of "$1") && [[ $python ]]; then
    "$python" "$root/python/opbench/_native.py" --print-libtorch
  else
    fail "--libtorch $1 is not cpu, cuda, a Python that has PyTorch, or a folder with lib/libtorch_cpu.so"
  fi
}

# shellcheck shell=bash
# Sourced by the other scripts: installs what a Debian machine lacks.

# Installs those of the named packages that are missing. Elsewhere than on Debian it only says what they are.
install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian, so nothing is installed. You may need your system's: $*" >&2
        return 0
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs PACKAGE if there is no PROGRAM.
install_program() {
    command -v "$1" >/dev/null || install_packages "$2"
}

# Installs a software Vulkan driver, only if the machine has no driver at all.
install_driver_if_none() {
    [[ $(uname) == Linux ]] || return 0
    local folder drivers=${VK_DRIVER_FILES:-${VK_ICD_FILENAMES:-}}
    for folder in /usr/share /usr/local/share /etc "$HOME/.local/share"; do
        drivers+=$(compgen -G "$folder/vulkan/icd.d/*.json" || true)
    done
    [[ -n $drivers ]] || install_packages mesa-vulkan-drivers
    install_packages libvulkan1
}

# What a window needs under X11.
install_window_libraries() {
    install_packages libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1
}

# Rust links with the system's C compiler.
install_linker() {
    install_program cc build-essential
}

# Puts the Python packages of tests/requirements.txt in target/python.
install_python_packages() {
    cmp -s tests/requirements.txt target/python/requirements.txt && return 0
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv --clear target/python
    target/python/bin/pip install --quiet --disable-pip-version-check --no-compile -r tests/requirements.txt
    cp tests/requirements.txt target/python
}

# Makes sure that `cargo` can build for the browser. Where rustup cannot add the target, it takes conda-forge's Rust.
install_wasm_target() {
    local own=$PWD/target/wasm-rust
    [[ -d $own/bin ]] && PATH=$own/bin:$PATH
    [[ -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]] && return 0
    rustup target add wasm32-unknown-unknown && return 0
    if ! command -v micromamba >/dev/null; then
        echo "Rust's target wasm32-unknown-unknown is needed, and rustup could not add it." >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$own" --channel conda-forge rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
    PATH=$own/bin:$PATH
}

# Puts on the PATH the version of wasm-bindgen that Cargo.lock has.
install_wasm_bindgen() {
    local version
    version=$(cargo pkgid --locked wasm-bindgen)
    PATH=$PWD/target/tools/bin:$PATH
    [[ $(wasm-bindgen --version 2>/dev/null) == "wasm-bindgen ${version##*@}" ]] ||
        cargo install wasm-bindgen-cli --version "${version##*@}" --debug --bin wasm-bindgen --root target/tools --force
}

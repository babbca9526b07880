# Everything uses the release profile, so that llama.cpp is compiled once.

# Where rustup puts cargo, for a shell that was started before it did.
export PATH := $(PATH):$(HOME)/.cargo/bin
DECODE := $(or $(CARGO_TARGET_DIR),target)/release/decode

.PHONY: demo build test lint prerequisites

demo: build
	$(DECODE) --schema grammars/city.json "Will it rain in Shanghai tomorrow?"

# One set of packages for every target, since another set means other features and a rebuild.
build: prerequisites
	cargo build --release --locked --workspace

test: build
	$(DECODE) pull smollm2-135m
	cargo test --release --locked --workspace
	python/check test python/tests crates/server/clients

lint: prerequisites
	scripts/prerequisites lint
	cargo fmt --all --check
	cargo fmt --check --manifest-path benches/peers/Cargo.toml
	cargo fmt --check --manifest-path benches/peers/glrmask/Cargo.toml
	cargo clippy --release --locked --workspace --all-targets -- -D warnings
	python/check lint

prerequisites:
	@scripts/prerequisites python

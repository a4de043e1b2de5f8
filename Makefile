# Each target installs what it needs first. PYTHON picks the interpreter: 3.11 to 3.13.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
SYSTEM_TESTS := $(BIN)/pytest -q --override-ini addopts= --timeout 3600 tests/system

export ORT_DISABLE_TELEMETRY := 1

ASSISTANT := --set backend.kind=pipeline --set barge_in.mode=wake \
	--set pipeline.stt=local --set pipeline.tts=local --set pipeline.chat_url=none

.PHONY: run assistant demo test test-slow test-system test-usb benchmark lint install \
	install-local install-dev install-system

run: install
	$(BIN)/voiced --foreground

assistant: install-local
	$(BIN)/voiced --foreground $(ASSISTANT)

demo: install
	@mkdir -p build
	@$(BIN)/voiced replay tests/speech/demo.flac --echo-db -10 --out build/demo.wav \
		--log-format conversation
	@echo "What the speaker played is in build/demo.wav"

test: KIND := not slow
test-slow: KIND := slow
test test-slow: install-dev
	$(BIN)/pytest -q -n 3 --dist worksteal -m "$(KIND) and not alone"
	$(BIN)/pytest -q -m "$(KIND) and alone"

# Needs root and micromamba: it boots systemd in namespaces and runs real servers there.
# What runs on a clock of its own goes beside that, and gives way to it.
test-system: install-system
	nice sh -c '$(SYSTEM_TESTS) -m soak && $(BIN)/python -m tests.usb' & beside=$$!; \
		$(SYSTEM_TESTS) -m "not soak"; status=$$?; wait $$beside && exit $$status

test-usb: install-system
	$(BIN)/python -m tests.usb

# make benchmark CORPUS=FOLDER [BENCHMARKS="cpu idle"]
BENCHMARKS ?= accuracy sensitivity typed real_echo stop lived_in music assistant cpu idle waits
benchmark: install-system
	$(if $(CORPUS),,$(error set CORPUS to the folder that docs/benchmarks.md describes))
	@scripts/apt-install frozen-bubble-data asterisk-moh-opsound-wav qemu-user
	$(INSTALL) pyopen-wakeword==1.1.0 requests scikit-learn
	$(INSTALL) --no-deps openwakeword==0.6.0
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name '$(CORPUS)' || exit; echo; done

lint: install-dev
	@scripts/apt-install shellcheck
	shellcheck deploy.sh scripts/* examples/assistant/install examples/assistant/serve \
		tests/system/boot tests/system/homeassistant/install .ci/run
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-logo

install:
	@scripts/apt-install python3-venv libportaudio2 libspeexdsp1 ffmpeg
	@$(MAKE) --no-print-directory $(VENV)/.installed

install-local: install
	@$(MAKE) --no-print-directory $(VENV)/.installed-local

install-dev: install-local
	@scripts/apt-install git pulseaudio pulseaudio-utils libasound2-plugins
	@$(MAKE) --no-print-directory $(VENV)/.installed-dev

install-system: install-dev
	@scripts/apt-install iproute2 openssh-client openssh-server procps qemu-user-static sudo \
		systemd alsa-utils curl qemu-system-x86 gcc libc6-dev

$(VENV)/.installed: pyproject.toml constraints.txt models/manifest.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	$(BIN)/voiced models install >/dev/null
	@touch $@

$(VENV)/.installed-local: $(VENV)/.installed
	$(INSTALL) --editable '.[local]'
	$(BIN)/voiced models install $(ASSISTANT) >/dev/null
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(INSTALL) --editable '.[dev]'
	@touch $@

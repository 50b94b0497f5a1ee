# Each target first installs what it lacks; see docs/install.md.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# With LLVM=no, `warpsan check` and `warpsan cc` are built only if LLVM is there already.
LLVM ?= yes
# With PYTORCH=yes, `make test` installs PyTorch and Triton, which take 6 GB, and tests them too.
PYTORCH ?= no

export WARPSAN_BUILD := $(abspath $(BUILD))
IN_ENV := scripts/in-env
LLVM_PART := $(if $(filter yes,$(LLVM)),llvm)
MAKEFLAGS += --no-print-directory

CONFIGURE := $(IN_ENV) cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF

define build
	@$(CONFIGURE) $(1) $(CMAKE_FLAGS)
	@$(IN_ENV) cmake --build $(BUILD) -j $(JOBS)
endef

.PHONY: all demo test lint install wheel deb clean

all:
	@scripts/setup core $(LLVM_PART)
	$(call build,-DWARPSAN_TESTS=OFF)

demo:
	@$(MAKE) all LLVM=no
	@$(IN_ENV) scripts/demo

test:
	@scripts/setup core tests $(LLVM_PART) $(if $(LLVM_PART),fuzz) $(if $(filter yes,$(PYTORCH)),pytorch)
	$(call build,-DWARPSAN_TESTS=ON)
	@$(IN_ENV) scripts/test -j $(JOBS) $(CTEST_FLAGS)

lint:
	@scripts/setup core tests lint $(LLVM_PART)
	@$(CONFIGURE) -DWARPSAN_TESTS=ON $(CMAKE_FLAGS)
	@$(IN_ENV) scripts/lint $(JOBS)

install: all
	@$(IN_ENV) cmake --install $(BUILD) --prefix "$(PREFIX)"

wheel: all
	@scripts/setup wheel
	@$(IN_ENV) scripts/wheel $(BUILD)/dist

deb: all
	@$(IN_ENV) cpack --config $(BUILD)/CPackConfig.cmake

clean:
	rm -rf $(BUILD)

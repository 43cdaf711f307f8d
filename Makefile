# Blender's module is built for one Python each: 3.11 gives Blender 4.5, and 3.13 gives 5.2.
SUITS = import sys; sys.version_info[:2] in ((3, 11), (3, 13)) and print(sys.executable)
PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.11,$(shell $(name) -c '$(SUITS)' 2>/dev/null)))
ifeq ($(PYTHON),)
$(error Blender's module needs Python 3.11 or 3.13: install one, or pass PYTHON=/path/to/python)
endif

TAG := $(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')
BLENDER = .local/test-$(TAG)
LINT = .local/lint-$(TAG)

.PHONY: demo demo-picture test test-all zip zip-test bench untranslated lint

# Blender gets a user folder of its own, so that ADDONS leave nothing in yours.
demo: $(BLENDER)/ready
	mkdir -p .local/demo
	BLENDER_USER_RESOURCES="$(CURDIR)/.local/demo" $(BLENDER)/bin/python examples/demo.py -- \
	  $(if $(CHARACTER),"$(CHARACTER)") $(if $(MOTION),--motion "$(MOTION)") \
	  $(if $(ADDONS),--addons $(ADDONS)) $(if $(OUT),--out "$(OUT)")

demo-picture: demo
	$(BLENDER)/bin/python tools/animate.py

test: $(BLENDER)/ready
	$(BLENDER)/bin/python -m pytest -m "not slow" $(ARGS)

test-all: $(BLENDER)/ready
	$(BLENDER)/bin/python -m pytest $(ARGS)

zip: $(BLENDER)/ready
	$(BLENDER)/bin/python tools/package.py

zip-test: zip
	$(BLENDER)/bin/python tools/try_zip.py

bench: $(BLENDER)/ready
	$(BLENDER)/bin/python benchmarks/run.py $(ARGS)

untranslated: $(BLENDER)/ready
	$(BLENDER)/bin/python tools/untranslated.py

# The checkers need the package under its own name, whatever the checkout is called.
lint: $(LINT)/ready
	$(LINT)/bin/ruff check .
	$(LINT)/bin/ruff format --check .
	mkdir -p .local/src && ln -sfn ../.. .local/src/sakuga
	cd .local/src && ../../$(LINT)/bin/mypy --config-file sakuga/pyproject.toml -p sakuga
	cd .local/src && ../../$(LINT)/bin/lint-imports --config sakuga/pyproject.toml --no-cache

.local/%-$(TAG)/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "pip>=25.1"
	$(@D)/bin/python -m pip install --quiet --group $*
	touch $@

VERSION := $(shell cat .python-version)
PYTHON ?= $(or $(shell command -v python$(VERSION)),python3)
BIN := .venv/bin
DEMO := runs/demo
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-long lint generated

demo: .venv/installed
	$(BIN)/hrnet simulate --drive --sweeps=200 --seed=3 --out=$(DEMO)/drive
	$(BIN)/hrnet predict --data=$(DEMO)/drive --join --edges --pictures=1 --out=$(DEMO)/map
	$(BIN)/rotr predict --data=$(DEMO)/drive/tracks.csv --map=$(DEMO)/map/map.osm --now_s=10 --out=$(DEMO)/on_map
	$(BIN)/rotr train --workdir=$(DEMO)/model --steps=600 --set=decay_steps=600
	$(BIN)/rotr evaluate --model=$(DEMO)/model --out=$(DEMO)
	$(BIN)/rotr predict --model=$(DEMO)/model --out=$(DEMO)/trained $(SAMPLE)
	$(BIN)/rotr predict --out=$(DEMO)/bundled $(SAMPLE)
	$(BIN)/hrnet predict --out=$(DEMO)/lanes
	@echo
	@echo "The map of a simulated drive: $(DEMO)/map/map.png, and map.osm for Lanelet2"
	@echo "Forecasts on that map:        $(DEMO)/on_map/pictures"
	@echo "Metrics on unseen roads:      $(DEMO)/metrics.md"
	@echo "The model just trained:       $(DEMO)/trained/pictures"
	@echo "The bundled model:            $(DEMO)/bundled/pictures"
	@echo "Lane boundaries in a sweep:   $(DEMO)/lanes"
	@echo "Curves, inputs and forecasts: $(BIN)/tensorboard --logdir=$(DEMO)"
demo: SAMPLE = --data=rotr_tf/data/traffic/val/000000.scenes --now_s=10 --pictures=8

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

test-long: .venv/installed-for-tests
	$(BIN)/pytest -m long

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The committed files that are made from others. The tests fail when one is out of date.
generated: .venv/installed
	$(BIN)/python docs/make_api.py
	$(BIN)/python -c 'import hrnet_maps, rotr_tf; from drivecore.training.runtime import convert_bundled; \
	convert_bundled(rotr_tf.Predictor); convert_bundled(hrnet_maps.Tracer)'

.venv/installed-for-tests: .venv/installed
	$(INSTALL) '.[all,dev]'
	touch $@

# An install that did not finish is started afresh, perhaps with another Python.
.venv/installed: setup.py requirements.txt constraints.txt
	@$(PYTHON) -c 'import sys; found = "%d.%d" % sys.version_info[:2]; found == "$(VERSION)" or sys.exit( \
	f"$(PYTHON) is Python {found}, but this needs $(VERSION), the newest that TensorFlow is built for. " \
	"Name it, as in: make demo PYTHON=/path/to/python$(VERSION)")'
	test -e $@ || $(PYTHON) -m venv --clear .venv
	$(INSTALL) .
	touch $@

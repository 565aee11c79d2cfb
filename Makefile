PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo

.PHONY: demo test test-long lint

demo: .venv/installed
	$(BIN)/rotr train --workdir=$(DEMO)/model --steps=600 --set=decay_steps=600
	$(BIN)/rotr evaluate --model=$(DEMO)/model --out=$(DEMO)
	$(BIN)/rotr predict --model=$(DEMO)/model --out=$(DEMO)/trained $(SAMPLE)
	$(BIN)/rotr predict --out=$(DEMO)/bundled $(SAMPLE)
	$(BIN)/hrnet predict --out=$(DEMO)/lanes
	@echo
	@echo "Metrics on unseen roads:      $(DEMO)/metrics.md"
	@echo "The model just trained:       $(DEMO)/trained/pictures"
	@echo "The bundled model:            $(DEMO)/bundled/pictures"
	@echo "Lane boundaries in a sweep:   $(DEMO)/lanes"
	@echo "Curves, inputs and forecasts: $(BIN)/tensorboard --logdir=$(DEMO)"
demo: SAMPLE = --data=rotr_tf/data/traffic/val/000000.scenes --now_s=10 --pictures=8

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

test-long: .venv/installed
	$(BIN)/pytest -m long

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

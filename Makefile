BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed
TEST_WEIGHTS := .cache/test-weights
UV := $(CURDIR)/.cache/uv/bin/uv

# The tests start hundreds of processes, which would each compile the package.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: repro test pytest lint bench backbone classifier maritime detectors install lock

# DATA and FORMAT are read from the environment, so that a path may contain any character.
repro: $(INSTALLED)
	@PATH="$(BIN):$$PATH" python -m aeroact.project.repro --data "$$DATA" --data-format "$$FORMAT"

test: $(INSTALLED)
	$(MAKE) --no-print-directory --jobs=2 lint pytest

# A third worker uses the time in which tests wait for streams and servers.
pytest: $(TEST_WEIGHTS)/yolo11n-pose.pt
	sh tests/support/install_programs.sh
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 3

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache --no-logo

# DATA is a directory of real footage (see benchmarks/quality.py), and VIDEO is one more video to time.
bench: export AEROACT_WEIGHTS := $(TEST_WEIGHTS)
bench: $(INSTALLED) $(TEST_WEIGHTS)/yolo11n-pose.pt
	.venv/bin/python -m benchmarks.speed $${DATA:+"$$DATA/marshalling/Turn Left.mp4" "$$DATA/tracking/tud-stadtmitte.mp4"} \
		$${VIDEO:+"$$VIDEO"}
	.venv/bin/python -m benchmarks.classifier
	sh tests/support/install_programs.sh
	PATH="$(BIN):$(CURDIR)/.cache/tools/bin:$$PATH" python -m benchmarks.live
	PATH="$(BIN):$(CURDIR)/.cache/tools/bin:$$PATH" python -m benchmarks.alerts
	PATH="$(BIN):$$PATH" python -m benchmarks.labeller
	[ -z "$$DATA" ] || .venv/bin/python -m benchmarks.quality "$$DATA"
	[ -z "$$DATA" ] || .venv/bin/python -m benchmarks.rescue "$$DATA"
	[ -z "$$DATA" ] || .venv/bin/python -m benchmarks.proposals "$$DATA"

# Rebuilds the pretrained backbone that ships with the package, from the CMU motion capture in DATA.
backbone: $(INSTALLED)
	.venv/bin/python -m aeroact.training.pretraining "$$DATA" src/aeroact/pretrained/motion

# Trains the shipped bundle $(1) on the signal book of that name, with the parameters $(2).
define train_bundle
	@[ -d "$$DATA" ] || { echo "usage: make $@ DATA=DIRECTORY, with CMU's BVH files and index.tsv" >&2; exit 2; }
	rm -rf .cache/$(1)
	ln -sfn "$$(realpath "$$DATA")" .cache/motion_capture
	.venv/bin/aeroact init .cache/$(1) --format signals --data src/aeroact/datasets/signals/$(1).yaml
	cd .cache/$(1) && PATH="$(BIN):$$PATH" dvc exp run $(addprefix -S ,$(2)) export
	install -D -m 644 -t src/aeroact/pretrained/$(1) .cache/$(1)/data/bundle/*
endef

# Rebuilds the bundle `icao`, from the backbone and the CMU motion capture in DATA.
CLASSIFIER_PARAMS := dataset.motion_capture=../motion_capture dataset.clips_per_signal=300 dataset.validation_share=0.05 \
	dataset.test_share=0.02 features.table_rows=0 text.encoder=null train.init_from=motion train.epochs=5 \
	train.recipe=muon train.batch_size=64 train.mixup=0 train.weight_decay=0.05 train.backbone_rate=1 \
	train.no_action_share=0.33 train.hard_negative_fraction=0.1 \
	events.recall=0.7 events.min_seconds=0.6 events.false_event_cost=1.5
classifier: $(INSTALLED)
	$(call train_bundle,icao,$(CLASSIFIER_PARAMS))

# Rebuilds the bundle `maritime`, from the backbone and the CMU motion capture in DATA.
MARITIME_PARAMS := dataset.motion_capture=../motion_capture dataset.clips_per_signal=2400 dataset.validation_share=0.08 \
	dataset.test_share=0.04 perception.detector=sea window.upright=false window.travel=false features.table_rows=0 \
	text.encoder=null train.init_from=motion train.epochs=6 train.recipe=muon train.batch_size=64 train.mixup=0 \
	train.weight_decay=0.05 train.backbone_rate=1 events.min_seconds=1 events.bridge_seconds=2 events.report_all=true
maritime: $(INSTALLED)
	$(call train_bundle,maritime,$(MARITIME_PARAMS))

# Rebuilds the shipped detectors from the boxes in DATA/sea and DATA/thermal. The sea data is too small to hold any out.
detectors: sea-detector thermal-detector
sea-detector: DETECTOR_OPTIONS := --steps 13000 --validation-share 0 --threshold 0.41
thermal-detector: DETECTOR_OPTIONS := --steps 16000
%-detector: $(INSTALLED)
	mkdir -p .cache/detectors
	data="$$(realpath "$$DATA/$*")" && cd .cache/detectors && \
		"$(BIN)/aeroact" detector train "$$data" --out $*.onnx --scene $* --init none --overwrite $(DETECTOR_OPTIONS)
	install -D -m 644 -t src/aeroact/pretrained/detectors .cache/detectors/$*.onnx

install: $(INSTALLED)

# uv finds or downloads the interpreter that .python-version names, unless PYTHON names another.
$(INSTALLED): pyproject.toml requirements.lock .python-version | .cache/uv/bin/uv
	"$(UV)" venv --quiet --clear $(if $(PYTHON),--python "$(PYTHON)") .venv
	"$(UV)" pip install --quiet --python .venv --compile-bytecode --requirements requirements.lock --editable .
	touch $@

# Runs outside the checkout, where pyenv does not apply .python-version to python3.
.cache/uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.cache/uv"
	.cache/uv/bin/python -m pip install --quiet uv

$(TEST_WEIGHTS)/yolo11n-pose.pt: | $(INSTALLED)
	.venv/bin/python tests/support/fetch_weights.py $@

# Pins the latest release of every library, for all platforms.
lock: | .cache/uv/bin/uv
	"$(UV)" pip compile --quiet --upgrade --universal --python-version "$$(cat .python-version)" --all-extras \
		--group dev --no-annotate --custom-compile-command "make lock" --output-file requirements.lock pyproject.toml

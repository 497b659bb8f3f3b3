BIN := $(CURDIR)/.venv/bin
LABCTL := tests/lab/labctl
COLLECTION := .collections/ansible_collections/baremetal/kube

export PATH := $(BIN):$(PATH):/usr/sbin:/sbin
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.collections

.PHONY: setup tools lint check test test-all test-kills test-vm bench demo docs
.NOTPARALLEL:

setup: tools
	$(LABCTL) prepare

# All of setup but the lab's cache.
tools:
	@tests/lab/install-tools
	@mkdir -p $(dir $(COLLECTION))
	@test -L $(COLLECTION) || ln -s ../../.. $(COLLECTION)

lint: tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/ansible-lint --offline

# The integration tests mostly wait, so the linters and the unit tests run meanwhile.
check: setup
	trap : INT TERM; log=$$(mktemp); \
	$(BIN)/pytest -p no:cacheprovider --basetemp=$$log.d tests/integration > $$log 2>&1 & others=$$!; \
	$(MAKE) lint && $(BIN)/pytest tests/unit; status=$$?; \
	wait $$others || status=1; cat $$log; rm -rf $$log $$log.d; exit $$status

# The cluster tests start a lab of their own, so one that the demo left is taken down first.
# They begin with minutes of waiting for kubeadm, in which the other tests run.
test: SELECTION = -m "not extended"
test test-all: setup lint
	$(LABCTL) down
	trap : INT TERM; log=$$(mktemp); \
	$(BIN)/pytest -p no:cacheprovider --basetemp=$$log.d tests/unit tests/integration > $$log 2>&1 & others=$$!; \
	$(BIN)/pytest tests/cluster $(SELECTION); status=$$?; \
	wait $$others || status=1; cat $$log; rm -rf $$log $$log.d; \
	$(LABCTL) down && exit $$status

test-kills: setup
	$(LABCTL) down
	KILL_ALL=1 $(BIN)/pytest tests/cluster/test_day_two.py -k killed_after

test-vm: setup
	$(LABCTL) down
	trap : INT TERM; $(BIN)/pytest tests/vm; status=$$?; $(LABCTL) down && exit $$status

bench: setup
	$(LABCTL) down
	trap : INT TERM; $(BIN)/python tests/bench $(ONLY); status=$$?; $(LABCTL) down && exit $$status

docs: tools
	$(BIN)/python tests/tools/variables_page.py

demo: setup
	$(LABCTL) up
	$(LABCTL) run ansible-playbook baremetal.kube.bootstrap
	$(LABCTL) run kubectl get nodes -o wide
	$(LABCTL) run python tests/lab/demo.py

BIN := $(CURDIR)/.venv/bin
LABCTL := tests/lab/labctl
COLLECTION := .collections/ansible_collections/baremetal/kube

export PATH := $(BIN):$(PATH):/usr/sbin:/sbin
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.collections

.PHONY: setup tools lint check test test-all test-kills test-vm bench fitness demo docs catalogue
.NOTPARALLEL:

setup: tools
	$(LABCTL) prepare

# All of setup but the lab's cache.
tools:
	@tests/lab/install-tools
	@mkdir -p $(dir $(COLLECTION))
	@test -L $(COLLECTION) || ln -s ../../.. $(COLLECTION)

LINT = $(BIN)/ruff check && $(BIN)/ruff format --check && $(BIN)/mypy && $(BIN)/lint-imports --no-cache \
	&& $(BIN)/ansible-lint --offline && $(BIN)/python tests/sanity/tarball.py

lint: tools
	$(LINT)

# Runs $(1) in the background while $(2) runs, and prints the output of $(1) last. $$scratch is for $(1).
define side_by_side
trap : INT TERM; scratch=$$(mktemp -d); \
($(1); status=$$?; rm -rf $$scratch/tmp; exit $$status) > $$scratch/log 2>&1 & other=$$!; \
$(2); status=$$?; wait $$other || status=1; cat $$scratch/log; rm -rf $$scratch
endef
PYTEST_ASIDE = $(BIN)/pytest -p no:cacheprovider --basetemp=$$scratch/tmp

check test: SELECTION = -m "not extended"

# The integration tests mostly wait, so the rest runs meanwhile.
check: setup
	$(call side_by_side,$(PYTEST_ASIDE) -n 3 --dist=loadfile tests/integration $(SELECTION),$(LINT) && $(BIN)/pytest tests/unit); exit $$status

# The cluster tests start a lab of their own, so one that the demo left is taken down first.
# They spend much time waiting for kubeadm, in which the rest runs. What has no deadlines yields the processor to them.
test test-all: setup
	$(LABCTL) down
	$(call side_by_side,nice sh -c '$(LINT)' && nice $(PYTEST_ASIDE) tests/unit && $(PYTEST_ASIDE) tests/integration $(SELECTION),$(BIN)/pytest tests/cluster $(SELECTION)); \
	$(LABCTL) down && exit $$status

test-kills: setup
	$(LABCTL) down
	KILL_ALL=1 $(BIN)/pytest tests/cluster -k killed_after

test-vm: setup
	$(LABCTL) down
	trap : INT TERM; $(BIN)/pytest tests/vm; status=$$?; $(LABCTL) down && exit $$status

bench: setup
	$(LABCTL) down
	trap : INT TERM; $(BIN)/python tests/bench $(ONLY); status=$$?; $(LABCTL) down && exit $$status

docs: tools
	PYTHONPATH=.collections:tests $(BIN)/python -m tools.docs

catalogue: tools
	PYTHONPATH=.collections $(BIN)/python tests/tools/catalogue.py

# Says before anything is installed whether this machine can run the lab.
fitness:
	@command -v python3 > /dev/null || { echo "The lab needs python3. Install it, and run this again." >&2; exit 1; }
	@PYTHONPATH=tests/lab python3 -B -m labkit.fitness

demo: fitness setup
	$(LABCTL) up
	$(LABCTL) run ansible-playbook baremetal.kube.bootstrap
	$(LABCTL) run kubectl get nodes -o wide
	$(LABCTL) run python tests/lab/demo.py

# Builds the drivers. ./run calls it, naming only those that it needs and that this machine can
# build. A driver is some shapes, plus one contestant's side of their interface.
ROOT := $(abspath ../..)
OUT ?= $(ROOT)/build-bench
WEFT := $(OUT)/library
CONDA ?=
JAVAC ?= javac

# Everything is optimised as the library is, and everyone allocates with jemalloc.
CPPFLAGS := -D_GNU_SOURCE -I$(ROOT) $(addprefix -I,$(wildcard $(ROOT)/*/include))
COMMON := -O3 -g -pthread -Wall -Wextra -MMD -MP
CFLAGS := -std=c23 $(COMMON) -Wpedantic -Wconversion -Wmissing-prototypes -Wshadow
CXXFLAGS := -std=c++23 $(COMMON)
JEMALLOC := -Wl,--push-state,--no-as-needed,-ljemalloc,--pop-state
GLIB_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))
LINKER = $(CC)

objects = $(patsubst %,$(OUT)/objects/%.o,$1)
search = -L$1 -Wl,-rpath,$1
HARNESS := $(call objects,shapes/harness shapes/tally shapes/kernels)
TASKS := $(call objects,shapes/tasks peers/semaphore_futures)
FORKS := $(call objects,shapes/forks shapes/loops shapes/sorts)
ANY_EXECUTOR := $(call objects,shapes/tasks weft/driver weft/tasks weft/calls)

$(OUT)/weft-executor: $(ANY_EXECUTOR) $(call objects,weft/executor weft/compose)
$(OUT)/weft-scheduled: $(ANY_EXECUTOR) $(call objects,weft/scheduled shapes/timers)
$(OUT)/weft-event: $(ANY_EXECUTOR) $(call objects,weft/event shapes/offload)
$(OUT)/weft-forkjoin: $(ANY_EXECUTOR) $(call objects,weft/forkjoin) $(FORKS)
$(OUT)/weft-%: LIBS = $(call search,$(WEFT)) -lweft
$(OUT)/weft-event: LIBS = $(call search,$(WEFT)) -lweft-event -lweft -levent_core

# A short loop that straddles a cache line runs at half speed, so the linker must not get to decide.
$(call objects,shapes/kernels): CFLAGS += -falign-functions=64 -falign-loops=64

$(OUT)/serial: $(FORKS) $(call objects,peers/serial)
$(OUT)/rayon: $(FORKS) $(OUT)/cargo/release/librayon_peer.a
$(OUT)/rayon: LIBS = -ldl -lm
$(OUT)/openmp: $(call objects,shapes/loops peers/openmp)
$(OUT)/openmp: LIBS = -fopenmp
$(call objects,peers/openmp): CFLAGS += -fopenmp
$(OUT)/glib: $(TASKS) $(call objects,peers/glib)
$(OUT)/glib: LIBS = -lglib-2.0
$(call objects,peers/glib): CPPFLAGS += $(GLIB_FLAGS)
$(OUT)/libevent: $(call objects,shapes/timers peers/libevent)
$(OUT)/libevent: LIBS = -levent_core -levent_pthreads
$(OUT)/libuv: $(call objects,shapes/timers shapes/offload peers/libuv)
$(OUT)/libuv: LIBS = -luv
$(OUT)/tbb: $(TASKS) $(FORKS) $(call objects,peers/tbb)
$(OUT)/tbb: LIBS = -ltbb
$(OUT)/tbb-conda: $(TASKS) $(FORKS) $(call objects,peers/tbb-conda)
$(OUT)/tbb-conda: LIBS = $(call search,$(CONDA)/lib) -ltbb
$(OUT)/dispatch: $(TASKS) $(call objects,peers/dispatch)
$(OUT)/dispatch: LIBS = $(call search,$(CONDA)/lib) -ldispatch
$(OUT)/taskflow: $(TASKS) $(call objects,peers/taskflow)
$(OUT)/tbb $(OUT)/tbb-conda $(OUT)/taskflow: LINKER = $(CXX)
$(call objects,peers/tbb-conda peers/dispatch peers/taskflow): CPPFLAGS += -isystem $(CONDA)/include

NATIVE := weft-executor weft-scheduled weft-event weft-forkjoin serial rayon openmp glib libevent \
    libuv tbb tbb-conda dispatch taskflow
$(addprefix $(OUT)/,$(NATIVE)): $(HARNESS)
	$(LINKER) $(LDFLAGS) -pthread -o $@ $^ $(JEMALLOC) $(LIBS)

$(OUT)/objects/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(call objects,peers/taskflow): peers/taskflow.cpp
$(call objects,peers/tbb peers/tbb-conda): peers/tbb.cpp
$(call objects,peers/taskflow peers/tbb peers/tbb-conda): Makefile
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $(filter %.cpp,$^)

# Cargo works on a copy, so that its lock file stays out of the sources.
$(OUT)/cargo/release/librayon_peer.a: peers/rayon/Cargo.toml peers/rayon/lib.rs
	mkdir -p $(OUT)/cargo && cp $^ $(OUT)/cargo
	cd $(OUT)/cargo && cargo build --quiet --release --offline --target-dir . \
	    --config 'source.crates-io.replace-with="debian"' \
	    --config 'source.debian.directory="/usr/share/cargo/registry"'

$(OUT)/jdk/Bench.class: $(wildcard peers/jdk/*.java)
	$(JAVAC) --release 17 -nowarn -d $(@D) $^

# libdispatch is left out, because only conda-forge has its headers.
.PHONY: tidy
tidy:
	clang-tidy-22 --quiet $(filter-out peers/dispatch.c,$(wildcard */*.c)) -- \
	    -std=c23 $(CPPFLAGS) $(GLIB_FLAGS)

-include $(wildcard $(OUT)/objects/*/*.d)

# Builds the explorer around a copy of the library. ./run makes the copy and calls this there.
# It needs gcc, whose sanitizer hooks machine/ supplies, and glibc.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
COMPILER := $(shell command -v ccache) gcc

LIBRARY := $(patsubst %.c,%.o,$(shell find executor scheduled forkjoin -name '*.c' | sort))
OWN_SOURCES := $(sort $(wildcard $(HERE)*.c $(HERE)*/*.c))
OWN := $(OWN_SOURCES:$(HERE)%.c=own/%.o)
STAND_INS := $(shell sed -n 's/^STAND_IN([^,]*, \([a-z_]*\)).*/\1/p' $(OWN_SOURCES))

# Fixed addresses make a seed replay, since the library hashes them. Fortified and shadow-stack
# builds refuse a longjmp to another stack.
FLAGS := -std=c23 -g1 -MMD -MP -D_GNU_SOURCE -DWEFT_VERSION_TEXT='""' -fno-pie -U_FORTIFY_SOURCE \
	-fcf-protection=none -I. $(addprefix -I,$(wildcard */include))
HOOKS := -fsanitize=thread --param tsan-instrument-func-entry-exit=0 -D__SANITIZE_ADDRESS__
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wmissing-prototypes -Wshadow

explore: library.o $(OWN)
	gcc -no-pie $^ -o $@

# Its variables go in a section of their own, to be reset for each schedule.
KIND := ,alloc,load,data,contents
library.o: $(LIBRARY) $(OWN_SOURCES)
	ld -r $(LIBRARY) $(STAND_INS:%=--wrap=%) -o $@
	objcopy $(patsubst %,--rename-section %=library_globals$(KIND),.data .bss) $@

%.o: %.c
	$(COMPILER) $(FLAGS) -O1 $(HOOKS) -c $< -o $@

own/machine/%.o: OPTIMISE := -O3
own/%.o: $(HERE)%.c
	mkdir -p $(@D)
	$(COMPILER) $(FLAGS) $(WARNINGS) -O1 $(OPTIMISE) -c $< -o $@

-include $(LIBRARY:.o=.d) $(OWN:.o=.d)

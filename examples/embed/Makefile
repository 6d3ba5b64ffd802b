# Builds against an installed Moonfuse. If pkg-config cannot find it, set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig.
#
#   make && ./engine swarm.lua && ./replay

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -Wall -Wextra

moonfuse_cflags := $(shell $(PKG_CONFIG) --cflags moonfuse)
# The run path lets the programs find a library outside the system's folders.
moonfuse_libs := $(shell $(PKG_CONFIG) --libs moonfuse) -Wl,-rpath,$(shell $(PKG_CONFIG) --variable=libdir moonfuse)

all: engine replay

engine: engine.c
	$(CC) -std=c11 $(CFLAGS) $(moonfuse_cflags) $(shell $(PKG_CONFIG) --cflags luajit) $(LDFLAGS) -o $@ $< \
	  $(moonfuse_libs) $(shell $(PKG_CONFIG) --libs luajit) -lm

replay: replay.c
	$(CC) -std=c11 $(CFLAGS) $(moonfuse_cflags) $(LDFLAGS) -o $@ $< $(moonfuse_libs)

clean:
	rm -f engine replay

.PHONY: all clean

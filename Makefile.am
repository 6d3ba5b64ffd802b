ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(DEPENDENCY_CPPFLAGS) $(CUDA_CPPFLAGS)
# No contraction, so that host arithmetic gives the same bits as the kernels do.
AM_CFLAGS = -std=c11 -fvisibility=hidden -ffp-contract=off -pthread $(WARNING_CFLAGS)

# The files that match some patterns, named from the top of the sources.
in_sources = $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,$(1))))

# ---- Sources, one a line. Headers, kernels/ and lua/ need no listing. ----

libinternal_la_SOURCES = \
  src/codegen/c_columns.c \
  src/codegen/c_fetch.c \
  src/codegen/c_loops.c \
  src/codegen/c_memory.c \
  src/codegen/c_run.c \
  src/codegen/c_run_loop.c \
  src/codegen/c_tasks.c \
  src/codegen/cache_folder.c \
  src/codegen/cache_trim.c \
  src/codegen/cuda_geometry.c \
  src/codegen/cuda_holding.c \
  src/codegen/cuda_layout.c \
  src/codegen/cuda_packs.c \
  src/codegen/disk_cache.c \
  src/codegen/kernel.c \
  src/codegen/prelude.c \
  src/codegen/render.c \
  src/codegen/render_c.c \
  src/codegen/render_cuda.c \
  src/codegen/render_cuda_group.c \
  src/codegen/render_cuda_map.c \
  src/codegen/render_cuda_reduction.c \
  src/core/attachment.c \
  src/core/attention_job.c \
  src/core/attention_tiles.c \
  src/core/dtype.c \
  src/core/element.c \
  src/core/error.c \
  src/core/float_mode.c \
  src/core/fork.c \
  src/core/library.c \
  src/core/list.c \
  src/core/loan.c \
  src/core/monitor.c \
  src/core/pool.c \
  src/core/primitive.c \
  src/core/profile.c \
  src/core/profile_names.c \
  src/core/queue.c \
  src/core/signals.c \
  src/core/size.c \
  src/core/symbols.c \
  src/core/table.c \
  src/core/text.c \
  src/core/whole_file.c \
  src/cpu/attention.c \
  src/cpu/attention_steps.c \
  src/cpu/backend.c \
  src/cpu/blas.c \
  src/cpu/compiler.c \
  src/cpu/compiler_process.c \
  src/cpu/correlation.c \
  src/cpu/correlation_cuts.c \
  src/cpu/custom.c \
  src/cpu/direct.c \
  src/cpu/fft.c \
  src/cpu/fft_lines.c \
  src/cpu/fft_plan.c \
  src/cpu/fft_steps.c \
  src/cpu/fftw.c \
  src/cpu/product.c \
  src/cpu/product_f32.c \
  src/cpu/product_f64.c \
  src/cpu/product_method.c \
  src/cpu/program.c \
  src/cpu/radix.c \
  src/cpu/scan.c \
  src/cpu/share.c \
  src/cpu/sort.c \
  src/cpu/sweep_f32.c \
  src/cpu/sweep_f64.c \
  src/cpu/toolchain.c \
  src/cpu/value_sort_32.c \
  src/cpu/value_sort_64.c \
  src/cpu/window.c \
  src/cpu/window_tile_avx2.c \
  src/cpu/window_tile_avx512.c \
  src/cpu/workers.c \
  src/cpu/workshop.c \
  src/custom/formula.c \
  src/custom/kernel.c \
  src/custom/launch.c \
  src/custom/log.c \
  src/custom/operands.c \
  src/custom/program.c \
  src/custom/record.c \
  src/custom/render.c \
  src/custom/signature.c \
  src/explicit/buffer.c \
  src/explicit/copy.c \
  src/explicit/fft_plan.c \
  src/explicit/matmul_plan.c \
  src/explicit/stream.c \
  src/explicit/transfer.c \
  src/explicit/work.c \
  src/grad/backward.c \
  src/grad/extent.c \
  src/grad/indexing.c \
  src/grad/linear.c \
  src/grad/optimizer.c \
  src/grad/path.c \
  src/grad/primitives.c \
  src/grad/reductions.c \
  src/grad/routines.c \
  src/grad/scan.c \
  src/grad/sum.c \
  src/grad/tape.c \
  src/grad/update_rules.c \
  src/grad/views.c \
  src/graph/builder.c \
  src/graph/node.c \
  src/graph/verify.c \
  src/graph/view.c \
  src/graph/walk.c \
  src/host/dlpack_export.c \
  src/host/dlpack_import.c \
  src/host/memory.c \
  src/host/readback.c \
  src/interpreter/layout.c \
  src/interpreter/machine.c \
  src/interpreter/tasks.c \
  src/interpreter/translate.c \
  src/interpreter/weave.c \
  src/io/atomic_file.c \
  src/io/csv.c \
  src/io/csv_cell.c \
  src/io/csv_locate.c \
  src/io/csv_read.c \
  src/io/csv_record.c \
  src/io/elements.c \
  src/io/file.c \
  src/io/format.c \
  src/io/jpeg.c \
  src/io/load.c \
  src/io/npy.c \
  src/io/npy_header.c \
  src/io/npz.c \
  src/io/npz_read.c \
  src/io/picture.c \
  src/io/png.c \
  src/io/png_read.c \
  src/io/safetensors.c \
  src/io/save.c \
  src/io/terminal.c \
  src/io/zip.c \
  src/lua/environment.c \
  src/lua/handover.c \
  src/lua/monitor.c \
  src/lua/open.c \
  src/nn/activations.c \
  src/nn/attention.c \
  src/nn/attention_gradient.c \
  src/nn/convolution.c \
  src/nn/convolution_plan.c \
  src/nn/deformable.c \
  src/nn/dropout.c \
  src/nn/layers.c \
  src/nn/losses.c \
  src/nn/norms.c \
  src/nn/operands.c \
  src/nn/pooling.c \
  src/nn/softmax.c \
  src/nn/window.c \
  src/ops/binary.c \
  src/ops/call.c \
  src/ops/checks.c \
  src/ops/complex.c \
  src/ops/context.c \
  src/ops/create.c \
  src/ops/data_check.c \
  src/ops/einsum.c \
  src/ops/eval.c \
  src/ops/exact_cast.c \
  src/ops/fft.c \
  src/ops/function.c \
  src/ops/function_call.c \
  src/ops/function_end.c \
  src/ops/function_match.c \
  src/ops/gather.c \
  src/ops/in_place.c \
  src/ops/index_range.c \
  src/ops/join.c \
  src/ops/literal.c \
  src/ops/locate.c \
  src/ops/mask.c \
  src/ops/move.c \
  src/ops/product.c \
  src/ops/profile.c \
  src/ops/random.c \
  src/ops/random_indices.c \
  src/ops/random_state.c \
  src/ops/read.c \
  src/ops/reduce.c \
  src/ops/release.c \
  src/ops/sampler.c \
  src/ops/scan.c \
  src/ops/select.c \
  src/ops/shared.c \
  src/ops/sort.c \
  src/ops/subscripts.c \
  src/ops/symbolic.c \
  src/ops/tensor.c \
  src/ops/trace.c \
  src/ops/traced_number.c \
  src/ops/unary.c \
  src/ops/write.c \
  src/replay/arrange.c \
  src/replay/command.c \
  src/replay/profile_command.c \
  src/replay/queue.c \
  src/replay/record_graph.c \
  src/replay/recording.c \
  src/replay/replay.c \
  src/schedule/access_cost.c \
  src/schedule/emit.c \
  src/schedule/evaluate.c \
  src/schedule/explain.c \
  src/schedule/group.c \
  src/schedule/index.c \
  src/schedule/library_call.c \
  src/schedule/loops.c \
  src/schedule/lower.c \
  src/schedule/pending.c \
  src/schedule/placement.c \
  src/schedule/plan.c \
  src/schedule/profile_step.c \
  src/schedule/run.c \
  src/schedule/tiles.c \
  src/schedule/use.c \
  src/window/convolution.c \
  src/window/window.c

if WITH_CUDA
libinternal_la_SOURCES += \
  src/cuda/attention.c \
  src/cuda/backend.c \
  src/cuda/blas.c \
  src/cuda/builtin.c \
  src/cuda/capture.c \
  src/cuda/compiler.c \
  src/cuda/convolution.c \
  src/cuda/custom.c \
  src/cuda/driver.c \
  src/cuda/executable.c \
  src/cuda/fft.c \
  src/cuda/graph.c \
  src/cuda/host.c \
  src/cuda/memory.c \
  src/cuda/nvrtc_signals.c \
  src/cuda/operations.c \
  src/cuda/program.c \
  src/cuda/scan.c \
  src/cuda/sort.c \
  src/cuda/status.c \
  src/cuda/streams.c \
  src/cuda/window.c
if WITH_CUDNN
libinternal_la_SOURCES += src/cuda/dnn.c src/cuda/dnn_session.c
else
libinternal_la_SOURCES += src/cuda/dnn_absent.c
endif
else
libinternal_la_SOURCES += src/cuda/absent.c
endif

# The interpreter's inner loops, with the options that src/cpu/toolchain.c gives to compiled kernels.
libloops_la_SOURCES = \
  src/interpreter/loops_avx2.c \
  src/interpreter/loops_baseline.c
libloops_la_CFLAGS = $(AM_CFLAGS) -fopenmp-simd -fno-math-errno -fno-trapping-math -fno-strict-aliasing

moonfuse_SOURCES = \
  src/cli/editor.c \
  src/cli/history.c \
  src/cli/interrupt.c \
  src/cli/main.c \
  src/cli/modules.c \
  src/cli/options.c \
  src/cli/prompt.c \
  src/cli/report.c

# Each is built from the .c file of its name, and linked with all of the library's internals.
check_PROGRAMS = \
  tests/c/api_test \
  tests/c/cache_limit_test \
  tests/c/context_test \
  tests/c/cpu_convolution_test \
  tests/c/cpu_libraries_test \
  tests/c/cpu_products_test \
  tests/c/disk_cache_test \
  tests/c/files_test \
  tests/c/explicit_test \
  tests/c/fork_test \
  tests/c/gradient_test \
  tests/c/half_test \
  tests/c/host_data_test \
  tests/c/interpreter_loops_test \
  tests/c/kernel_cache_test \
  tests/c/lua_host_test \
  tests/c/math_sweep_test \
  tests/c/math_test \
  tests/c/monitor_test \
  tests/c/parallel_contexts_test \
  tests/c/signals_test \
  tests/c/workers_test

# ---- The library ----

noinst_LTLIBRARIES = libloops.la libinternal.la
nodist_libinternal_la_SOURCES = embedded/kernel_files.c embedded/lua_bytecode.c embedded/lua_sources.c
libinternal_la_LIBADD = libloops.la $(PNG_LIBS) $(JPEG_LIBS) $(JANSSON_LIBS) -ldl -lm

lib_LTLIBRARIES = libmoonfuse.la
libmoonfuse_la_SOURCES =
libmoonfuse_la_LIBADD = libinternal.la
# Never unloaded: Lua's finalizers and the worker threads may outlive the handle that loaded it.
# Its calls to its own public functions are direct.
libmoonfuse_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete -Wl,-Bsymbolic-functions
# Libtool records the prefix when it links, so a new one needs a new link.
EXTRA_libmoonfuse_la_DEPENDENCIES = config.status

include_HEADERS = src/moonfuse.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = moonfuse.pc

# ---- Embedded files. The folders are prerequisites too, so that a removed file is noticed. ----

embed = $(srcdir)/scripts/lib/embed.sh
kernel_files = $(sort $(wildcard $(srcdir)/kernels/*))
declarations = lua/moonfuse/declarations.lua
lua_files = $(filter-out %/$(declarations),$(sort $(wildcard $(srcdir)/lua/moonfuse/*.lua)))
lua_modules = moonfuse/declarations $(lua_files:$(srcdir)/lua/%.lua=%)
lua_bytecode = $(lua_modules:%=embedded/%.luac)

embedded/kernel_files.c: $(kernel_files) $(srcdir)/kernels $(embed)
	$(AM_V_GEN)$(SHELL) $(embed) $@ codegen/preludes.h mf_kernel_files \
	  $(foreach file,$(kernel_files),$(notdir $(file)) $(file))

embedded/lua_sources.c: $(lua_files) $(declarations) $(srcdir)/lua/moonfuse $(embed)
	$(AM_V_GEN)$(SHELL) $(embed) $@ lua/modules.h mf_lua_sources moonfuse/declarations.lua $(declarations) \
	  $(foreach file,$(lua_files),$(file:$(srcdir)/lua/%=%) $(file))

embedded/lua_bytecode.c: $(lua_bytecode) $(srcdir)/lua/moonfuse $(embed)
	$(AM_V_GEN)$(SHELL) $(embed) $@ lua/modules.h mf_lua_bytecode \
	  $(foreach module,$(lua_modules),$(module).lua embedded/$(module).luac)

# With its debug information, which error reports need.
embedded/%.luac: lua/%.lua
	$(AM_V_at)$(MKDIR_P) $(@D) && \
	  $(LUAJIT) -e 'io.write(string.dump(assert(loadstring(io.read "*a", "@$*.lua"))))' <$< >$@.tmp && mv $@.tmp $@

$(declarations): $(srcdir)/src/moonfuse.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && text=`$(CPP) -P -DMF_DECLARATIONS_ONLY $<` && \
	  printf '%s\n' '-- Generated from moonfuse.h, for ffi.cdef.' 'return [=[' "$$text" ']=]' >$@.tmp && \
	  mv $@.tmp $@

# ---- The command, and the module for a stock luajit ----

bin_PROGRAMS = moonfuse
nodist_moonfuse_SOURCES = embedded/command_sources.c
moonfuse_LDADD = libmoonfuse.la $(LUAJIT_LIBS) -ldl

# The prompt and the help, which are no part of the library.
command_folders = $(addprefix $(srcdir)/lua/moonfuse/,command help)
command_files = $(sort $(wildcard $(command_folders:=/*.lua)))

embedded/command_sources.c: $(command_files) $(command_folders) $(embed)
	$(AM_V_GEN)$(SHELL) $(embed) $@ cli/modules.h cli_lua_sources \
	  $(foreach file,$(command_files),$(subst /,.,$(file:$(srcdir)/lua/%.lua=%)) $(file))

luamoduledir = $(libdir)/lua/5.1

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(luamoduledir)"
	cd "$(DESTDIR)$(luamoduledir)" && rm -f moonfuse.so && $(LN_S) ../../libmoonfuse.so.0 moonfuse.so

uninstall-hook:
	rm -f "$(DESTDIR)$(luamoduledir)/moonfuse.so"

dist_man_MANS = docs/moonfuse.1
nobase_dist_doc_DATA = README.md LICENSE $(call in_sources,docs/*.md docs/images/* examples/*.lua examples/*.jl \
  $(addprefix examples/*/,*.lua *.c *.md *.txt Makefile))
nobase_dist_pkgdata_DATA = julia/Project.toml $(call in_sources,julia/src/*.jl)

# Both again for use in the build tree. This command needs no libtool wrapper, which is slow to start.
link_in_tree = .libs/libmoonfuse.so -Wl,-rpath,'$$ORIGIN/$(1).libs'

bin/moonfuse: $(moonfuse_OBJECTS) libmoonfuse.la
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && \
	  $(CC) $(AM_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(moonfuse_OBJECTS) $(call link_in_tree,../) $(LUAJIT_LIBS) -ldl

lua/moonfuse.so: | libmoonfuse.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && rm -f $@ && $(LN_S) ../.libs/libmoonfuse.so $@

in-tree: bin/moonfuse lua/moonfuse.so
	@:

all-local: in-tree

# ---- C tests. scripts/test runs these and the specs; `make check` runs these alone. ----

LDADD = libinternal.la
# These test the kernels' preludes, which need no library.
tests_c_half_test_LDADD = -lm
tests_c_math_sweep_test_LDADD = -lm
tests_c_math_test_LDADD = -lm
# These see only what the shared library exports.
tests_c_api_test_LDADD = $(call link_in_tree,../../) -lm
tests_c_api_test_DEPENDENCIES = libmoonfuse.la
tests_c_files_test_LDADD = $(tests_c_api_test_LDADD)
tests_c_files_test_DEPENDENCIES = libmoonfuse.la
tests_c_host_data_test_LDADD = $(tests_c_api_test_LDADD)
tests_c_host_data_test_DEPENDENCIES = libmoonfuse.la
tests_c_monitor_test_LDADD = $(tests_c_api_test_LDADD) $(LUAJIT_LIBS)
tests_c_monitor_test_DEPENDENCIES = libmoonfuse.la
tests_c_lua_host_test_LDADD = $(tests_c_api_test_LDADD) $(LUAJIT_LIBS)
tests_c_lua_host_test_DEPENDENCIES = libmoonfuse.la

# A rule of its own, so that nothing but the tests needs a C++ compiler.
cplusplus_test = tests/c/cplusplus_test
$(cplusplus_test): $(srcdir)/$(cplusplus_test).cpp $(srcdir)/tests/c/check.h libmoonfuse.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CXX) -std=c++11 -pedantic -I$(srcdir)/src $(WARNING_CFLAGS) $(CXXFLAGS) \
	  $(LDFLAGS) -o $@ $< $(call link_in_tree,../../)

TESTS = $(check_PROGRAMS) $(cplusplus_test)

test-programs: $(TESTS) $(cudasim_tests)
	@:

# ---- The fuzzers, which need the compiler and the flags that scripts/sanitize gives ----

fuzzer_sources = $(call in_sources,tests/fuzz/*.c)

$(fuzzer_sources:.c=): %: $(srcdir)/%.c $(wildcard $(srcdir)/tests/fuzz/*.h) libinternal.la
	$(AM_V_at)$(MKDIR_P) $(@D) && $(COMPILE) -c -o $@.o $<
	$(AM_V_CCLD)$(LINK) -fsanitize=fuzzer $@.o libinternal.la

# ---- The CUDA simulator, in cudasim/. Only the tests use it, so `make` leaves it out. ----

if WITH_CUDA
cudasim_sources = $(filter-out $(cudasim_left_out),$(patsubst $(srcdir)/%,%,$(sort $(wildcard $(srcdir)/tests/cudasim/*.c))))
cudasim_headers = $(wildcard $(addprefix $(srcdir)/tests/cudasim/,*.h device/*.h))
cudasim_nvrtc = nvrtc host_build translate
cudasim_cublas = cublas_gemm cublas_handle cublas_multiply numbers
cudasim_cudnn = cudnn_calls cudnn_convolve cudnn_objects numbers
cudasim_cufft = cufft_exec cufft_plan cufft_transform
cudasim_driver = access arena capture context copy device event fiber graph graph_exec grid launch memory \
  module race report settings status stream traffic
# What an image depends on. The stand-in NVRTC needs the headers' text, and both libraries a hash of it all.
cudasim_image_sources = device/interface.h device/intrinsics.h device/language.h host_build.c translate.c image.h
cudasim_libraries = cudasim/libcuda.so.1 cudasim/libnvrtc.so.13 cudasim/libcublas.so.13 cudasim/libcufft.so.12
if WITH_CUDNN
cudasim_libraries += cudasim/libcudnn_cnn.so.9
else
cudasim_left_out = tests/cudasim/cudnn_%
endif

# Each finds the others beside it, and is replaced by rename, since a test may be loading it.
link_stand_in = $(CC) -shared $(AM_CFLAGS) $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(@F),-rpath,'$$ORIGIN' \
  -Wl,-z,nodelete,-z,defs,-Bsymbolic -o $@.tmp $^ $(1) && mv $@.tmp $@

cudasim/%.o: $(srcdir)/tests/cudasim/%.c $(cudasim_headers)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(COMPILE) -fPIC -c -o $@ $<

cudasim/image_sources.o: $(addprefix $(srcdir)/tests/cudasim/,$(cudasim_image_sources)) $(embed)
	$(AM_V_GEN)$(SHELL) $(embed) $(@:.o=.c) image.h sim_image_sources \
	  $(foreach file,$(cudasim_image_sources),$(file) $(srcdir)/tests/cudasim/$(file)) && \
	  $(COMPILE) -I$(srcdir)/tests/cudasim -fPIC -c -o $@ $(@:.o=.c)

# Kernels find the mathematical functions through the driver.
cudasim_math = -Wl,--no-as-needed -lm
cudasim/libcuda.so.1: $(cudasim_driver:%=cudasim/%.o) cudasim/image_sources.o
	$(AM_V_CCLD)$(call link_stand_in,-ldl $(cudasim_math))

cudasim/libnvrtc.so.13: $(cudasim_nvrtc:%=cudasim/%.o) cudasim/image_sources.o cudasim/libcuda.so.1
	$(AM_V_CCLD)$(call link_stand_in,-ldl)

cudasim/libcublas.so.13: $(cudasim_cublas:%=cudasim/%.o) cudasim/libcuda.so.1
	$(AM_V_CCLD)$(call link_stand_in,$(or $(OPENBLAS_LIBS),-lopenblas) -lm)

cudasim/libcufft.so.12: $(cudasim_cufft:%=cudasim/%.o) cudasim/libcuda.so.1
	$(AM_V_CCLD)$(call link_stand_in,$(FFTW_LIBS) -lfftw3_threads -lfftw3f_threads -lfftw3 -lfftw3f -lm)

cudasim/libcudnn_cnn.so.9: $(cudasim_cudnn:%=cudasim/%.o) cudasim/libcuda.so.1
	$(AM_V_CCLD)$(call link_stand_in,-lm)

simulator: $(cudasim_libraries)
	@:

# The tests of its guards, which run only under scripts/cudasim.
cudasim_tests = $(patsubst $(srcdir)/%.c,%,$(wildcard $(srcdir)/tests/c/cudasim_*_test.c))

$(cudasim_tests): %: $(srcdir)/%.c $(wildcard $(srcdir)/tests/c/*.h) $(cudasim_libraries)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(COMPILE) $(LDFLAGS) -o $@ $< -Wl,--as-needed $(cudasim_libraries) \
	  $(if $(filter libmoonfuse.la,$^),$(call link_in_tree,../../)) -lm

# This one is a host of the library's, with streams of its own.
tests/c/cudasim_host_stream_test: libmoonfuse.la
else
simulator:
	@echo "The simulator needs the CUDA toolkit, which configure did not find." >&2; exit 1
endif

# ---- The injector of faults, and a library with planted bugs, for scripts/test-faults ----

faults_sources = $(call in_sources,tests/faults/*.c)
link_for_faults = $(MKDIR_P) $(@D) && $(COMPILE) -fPIC -shared $(LDFLAGS) -Wl,-z,nodelete -o $@ $(filter %.c,$^) -ldl

faults/injector.so: $(filter-out %/planted.c,$(wildcard $(srcdir)/tests/faults/*.[ch]))
	$(AM_V_CCLD)$(link_for_faults)

faults/planted.so: $(srcdir)/tests/faults/planted.c
	$(AM_V_CCLD)$(link_for_faults)

faults: faults/injector.so faults/planted.so
	@:

clean-local:
	rm -rf cudasim faults tidy $(cudasim_tests)

# ---- clang-tidy, with the flags of the build ----

tidy: $(patsubst %,tidy/%.passed,$(sort $(filter src/%.c tests/%.c,$(SOURCES) $(faults_sources) $(cudasim_sources) $(cudasim_tests:=.c) \
  $(fuzzer_sources))))
	@:

# A file is checked again only once it, a header that it includes or the settings have changed.
tidy_flags = $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS)
tidy/%.passed: $(srcdir)/% $(wildcard $(srcdir)/.clang-tidy $(srcdir)/*/*/.clang-tidy) config.status
	@$(MKDIR_P) $(@D) && $(CC) -MM -MP -MT $@ -MF $(@:.passed=.d) $(tidy_flags) $< && \
	  clang-tidy --quiet $< -- $(tidy_flags) && touch $@

-include $(wildcard tidy/*/*/*.d)

.PHONY: faults in-tree simulator test-programs tidy

# ---- Cleaning and distribution ----

CLEANFILES = $(nodist_libinternal_la_SOURCES) $(declarations) $(lua_bytecode) \
  $(nodist_moonfuse_SOURCES) bin/moonfuse lua/moonfuse.so $(cplusplus_test)

# scripts/check-install notices a tracked file that is missing here. A folder goes in whole.
EXTRA_DIST = $(call in_sources,.busted .ci .clang-format .clang-tidy .gitignore .luacheckrc .luarc.json *.rockspec \
  pyproject.toml bench docs examples julia kernels scripts src/*/*.h */*/.clang-tidy tests/c/*.h tests/c/*.cpp \
  tests/c/cudasim_*_test.c tests/cudasim tests/faults tests/fixtures tests/fuzz tests/python tests/sanitize \
  tests/spec tests/support tests/surface.txt) \
  $(patsubst $(srcdir)/%,%,$(lua_files) $(command_files))

dist-hook:
	chmod -R u+w "$(distdir)"
	find "$(distdir)" -name __pycache__ -prune -exec rm -r {} +
	rm -f "$(distdir)"/examples/embed/engine "$(distdir)"/examples/embed/replay

-- The injector's functions, which injector.h describes.
local ffi = require "ffi"

ffi.cdef [[
typedef enum fault_kind {
  FAULT_MEMORY, FAULT_THREAD, FAULT_FILE, FAULT_INTERRUPTION, FAULT_GPU, FAULT_GPU_MEMORY, FAULT_GPU_LOSS
} fault_kind;

typedef struct fault_plan {
  fault_kind kind;
  long countdown;
  bool persists;
  bool is_armed;
  char prefix[16];
  const char *struck;
  char label[256];
} fault_plan;

extern fault_plan faults_plan;
bool faults_watch(const char *name, bool may_fail);
long faults_held(void);
void faults_print_stack(void);
void faults_report_crashes(void);
int faults_gpu_status(const char *function);
]]

return ffi.load(assert(os.getenv("MOONFUSE_FAULTS"), "use scripts/test-faults") .. "/injector.so")

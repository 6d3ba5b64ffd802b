/* Rewrites the addresses that the loader gave a library for its imports. Unlike LD_PRELOAD, this leaves the
 * rest of the process alone, and sits above a sanitizer's allocator. */
#include "injector.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct request {
  const char *name;
  bool may_fail, is_found;
} request;

static void *at(uintptr_t address) {
  void *pointer;
  memcpy(&pointer, &address, sizeof pointer);
  return pointer;
}

static void *find_in(const replacement *list, const char *name) {
  while (list->name && strcmp(list->name, name) != 0) list++;
  return list->function;
}

static void *replacement_for(const request *wanted, const char *name) {
  void *function = find_in(wanted->may_fail ? faults_memory_calls : faults_counted_calls, name);
  return function ? function : find_in(faults_system_calls, name);
}

/* The value of an entry of the dynamic section, whose addresses glibc has made absolute; or 0. */
static uintptr_t dynamic_value(const struct dl_phdr_info *library, Elf64_Sxword tag) {
  const Elf64_Phdr *segment = library->dlpi_phdr;
  while (segment->p_type != PT_DYNAMIC) segment++;
  const Elf64_Dyn *entry = at(library->dlpi_addr + segment->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry->d_un.d_val;
}

static void redirect(const struct dl_phdr_info *library, const request *wanted, Elf64_Sxword table,
                     Elf64_Sxword size) {
  const Elf64_Sym *symbols = at(dynamic_value(library, DT_SYMTAB));
  const char *names = at(dynamic_value(library, DT_STRTAB));
  const Elf64_Rela *relocations = at(dynamic_value(library, table));
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
  for (size_t i = 0; i < dynamic_value(library, size) / sizeof *relocations; i++) {
    void *function = replacement_for(wanted, names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
    if (!function) continue;
    uintptr_t slot = library->dlpi_addr + relocations[i].r_offset;
    if (mprotect(at(slot / page * page), page, PROT_READ | PROT_WRITE) != 0) abort();
    memcpy(at(slot), &function, sizeof function);
  }
}

static int visit(struct dl_phdr_info *library, size_t bytes, void *argument) {
  (void)bytes;
  request *wanted = argument;
  const char *slash = strrchr(library->dlpi_name, '/');
  if (!slash || !strstr(slash, wanted->name)) return 0;
  wanted->is_found = true;
  redirect(library, wanted, DT_JMPREL, DT_PLTRELSZ);
  redirect(library, wanted, DT_RELA, DT_RELASZ);
  return 0;
}

bool faults_watch(const char *name, bool may_fail) {
  request wanted = {name, may_fail, false};
  dl_iterate_phdr(visit, &wanted);
  return wanted.is_found;
}

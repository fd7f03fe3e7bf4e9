#include <elfutils/libdwfl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "modules.h"

/* It stays open for the next report. */
struct opened {
  struct opened* next;
  Dwfl_Module* module; /* Null if the file cannot be read. */
  char path[];
};

static Dwfl_Module* module_in(const char* path) {
  /* Unlike the standard search for debug information, this one never asks a server. */
  static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
  static struct opened* all;
  for (const struct opened* file = all; file != NULL; file = file->next) {
    if (strcmp(file->path, path) == 0) {
      return file->module;
    }
  }
  const size_t path_bytes = strlen(path) + 1;
  struct opened* file = malloc(sizeof *file + path_bytes);
  if (file == NULL) {
    return NULL;
  }
  Dwfl* session = dwfl_begin(&callbacks);
  file->next = all;
  file->module = session != NULL ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
  memcpy(file->path, path, path_bytes);
  if (session != NULL) {
    dwfl_report_end(session, NULL, NULL);
  }
  all = file;
  return file->module;
}

struct tutti_line tutti_find_line(const char* module_path, uint64_t offset) {
  /* This namespace's C library has set up its tables only for the thread that loaded it. */
  uselocale(LC_GLOBAL_LOCALE);
  struct tutti_line found = {NULL, NULL, 0};
  Dwfl_Module* module = module_in(module_path);
  if (module != NULL) {
    found.symbol = dwfl_module_addrname(module, offset);
    found.file =
        dwfl_lineinfo(dwfl_module_getsrc(module, offset), NULL, &found.line, NULL, NULL, NULL);
  }
  return found;
}

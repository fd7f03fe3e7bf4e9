#include "symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>

struct wanted_object {
  int objects_to_skip;
  char path[PATH_MAX];
};

static int copy_wanted_path(struct dl_phdr_info* object, size_t size, void* context) {
  (void)size;
  struct wanted_object* wanted = context;
  if (wanted->objects_to_skip-- > 0) {
    return 0;
  }
  snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
  return 1;
}

static bool is_ours(const void* address) {
  static const char here;
  return file_of(address) == file_of(&here);
}

/* The first library, in loading order, that reaches another's definition of `name`. The handle is
 * never closed, because we keep pointers into what it holds. */
static void* library_reaching(const char* name) {
  /* One object at a time: dlopen within dl_iterate_phdr takes the loader's locks in the wrong
   * order. Object 0 is the program itself. */
  for (int index = 1;; ++index) {
    struct wanted_object object = {.objects_to_skip = index};
    if (dl_iterate_phdr(copy_wanted_path, &object) == 0) {
      return NULL;
    }
    void* library = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) {
      continue;
    }
    const void* symbol = dlsym(library, name);
    if (symbol != NULL && !is_ours(symbol)) {
      return library;
    }
    dlclose(library);
  }
}

void* symbol_beside(const char* name, const char* neighbour) {
  void* library = library_reaching(neighbour);
  return library == NULL ? NULL : dlsym(library, name);
}

void* next_symbol(const char* name) {
  void* symbol = dlsym(RTLD_NEXT, name);
  return symbol != NULL ? symbol : symbol_beside(name, name);
}

const char* file_of(const void* address) {
  Dl_info place;
  return dladdr(address, &place) != 0 ? place.dli_fname : "";
}

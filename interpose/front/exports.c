/* A serial program may test a weak MPI_Init, or ask dlsym for it, and a library may test for a call
 * that its MPI is too old to have. Neither must find ours. Yet an MPI may be loaded later, as by
 * mpi4py, so each such name becomes an indirect function, which is null until then.
 *
 * They cannot be linked as such: a preloaded library is relocated after the program's own, and for
 * each reference that one of those binds at once (BIND_NOW), glibc would print "Relink ... for
 * IFUNC symbol" and call a resolver that is not yet relocated. So we change our symbol table once
 * loaded, and clear the weak references that were bound before. */
#include "exports.h"

#include <stddef.h>
#include <string.h>

#include "loaded/objects.h"

extern struct exported __start_tutti_exports[] __attribute__((visibility("hidden")));
extern struct exported __stop_tutti_exports[] __attribute__((visibility("hidden")));

#define EACH_EXPORT(name) \
  for (struct exported * (name) = __start_tutti_exports; (name) != __stop_tutti_exports; ++(name))

static bool defines_too(const struct object* object, void* context) {
  const struct exported* exported = context;
  return !object->is_ours && definition_in(object, exported->name, exported->hash) != NULL;
}

__attribute__((noinline)) tutti_function resolve(const struct exported* exported) {
  return any_object(defines_too, (void*)exported) ? exported->function : NULL;
}

static bool mark_needed(const struct object* object, void* unused) {
  (void)unused;
  EACH_EXPORT(exported) {
    exported->is_needed = exported->is_needed || defines_too(object, exported);
  }
  return false;
}

static void make_indirect(const struct object* ours) {
  size_t table_bytes = 0;
  EACH_EXPORT(exported) {
    const Elf64_Sym* symbol = definition_in(ours, exported->name, exported->hash);
    const size_t end = (size_t)(symbol + 1 - ours->symbols) * sizeof *symbol;
    table_bytes = end > table_bytes ? end : table_bytes;
  }
  if (!set_writable(ours, ours->symbols, table_bytes, true)) {
    return;
  }
  EACH_EXPORT(exported) {
    if (!exported->is_needed) {
      Elf64_Sym* symbol = definition_in(ours, exported->name, exported->hash);
      symbol->st_value = (uintptr_t)exported->resolver - ours->loaded->dlpi_addr;
      symbol->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
    }
  }
  set_writable(ours, ours->symbols, table_bytes, false);
}

static void clear_weak_references(const struct object* object) {
  for (size_t index = 0; index < object->relocation_count; ++index) {
    const Elf64_Rela* relocation = &object->relocations[index];
    const Elf64_Sym* symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK) {
      continue;
    }
    tutti_function* reference = (tutti_function*)(object->loaded->dlpi_addr + relocation->r_offset);
    EACH_EXPORT(exported) {
      if (*reference == exported->function && !exported->is_needed &&
          set_writable(object, reference, sizeof *reference, true)) {
        *reference = NULL;
        set_writable(object, reference, sizeof *reference, false);
      }
    }
  }
}

static bool hide_from(const struct object* object, void* unused) {
  (void)unused;
  if (object->is_ours) {
    make_indirect(object);
  } else {
    clear_weak_references(object);
  }
  return false;
}

static void hash_names(void) {
  EACH_EXPORT(exported) { exported->hash = gnu_hash_of(exported->name); }
}

__attribute__((constructor)) static void hide_unneeded_names(void) {
  hash_names();
  any_object(mark_needed, NULL);
  any_object(hide_from, NULL);
}

tutti_function collective_named(const char* name) {
  EACH_EXPORT(exported) {
    if (exported->is_collective && strcmp(exported->name, name) == 0) {
      return exported->function;
    }
  }
  return NULL;
}

struct search {
  struct exported* exported;
  bool is_past_us;
};

static bool find_later_definition(const struct object* object, void* context) {
  struct search* search = context;
  search->is_past_us = search->is_past_us || object->is_ours;
  return search->is_past_us && defines_too(object, search->exported);
}

static bool find_rival_before_us(const struct object* object, void* context) {
  struct tutti_rival* rival = context;
  EACH_EXPORT(exported) {
    /* A program may have a function of its own by a name that its MPI does not use. */
    if (exported->is_collective && defines_too(object, exported) &&
        any_object(find_later_definition, &(struct search){.exported = exported})) {
      *rival = (struct tutti_rival){object->loaded->dlpi_name, exported->name};
      return true;
    }
  }
  return object->is_ours;
}

struct tutti_rival find_rival(void) {
  /* Another library's constructor may start MPI before ours has run. */
  hash_names();
  struct tutti_rival rival = {NULL, NULL};
  any_object(find_rival_before_us, &rival);
  return rival;
}

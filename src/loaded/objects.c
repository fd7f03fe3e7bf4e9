#include "objects.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const Elf64_Phdr* segment_holding(const struct dl_phdr_info* loaded, uint32_t type,
                                         uintptr_t address) {
  for (int index = 0; index < loaded->dlpi_phnum; ++index) {
    const Elf64_Phdr* segment = &loaded->dlpi_phdr[index];
    if (segment->p_type == type &&
        address - (loaded->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
      return segment;
    }
  }
  return NULL;
}

static void read_dynamic_section(const Elf64_Dyn* entry, struct object* object) {
  const uintptr_t base = object->loaded->dlpi_addr;
  size_t relative_count = 0;
  for (; entry->d_tag != DT_NULL; ++entry) {
    const uintptr_t value = entry->d_un.d_ptr;
    /* The loader has added the base, unless the section is read-only. */
    void* address = (void*)(value < base ? base + value : value);
    switch (entry->d_tag) {
      case DT_SYMTAB:
        object->symbols = address;
        break;
      case DT_STRTAB:
        object->names = address;
        break;
      case DT_GNU_HASH:
        object->gnu_hash = address;
        break;
      case DT_HASH:
        object->old_hash = address;
        break;
      case DT_RELA:
        object->relocations = address;
        break;
      case DT_RELASZ:
        object->relocation_count = value / sizeof(Elf64_Rela);
        break;
      case DT_JMPREL:
        object->plt_relocations = address;
        break;
      case DT_PLTRELSZ:
        object->plt_relocation_count = value / sizeof(Elf64_Rela);
        break;
      case DT_RELACOUNT:
        relative_count = value;
        break;
      default:
        break;
    }
  }
  object->relocations += relative_count;
  object->relocation_count -= relative_count;
}

struct visitor {
  bool (*visit)(const struct object* object, void* context);
  void* context;
};

static int visit_loaded(struct dl_phdr_info* loaded, size_t size, void* context) {
  (void)size;
  const struct visitor* visitor = context;
  struct object object = {
      .loaded = loaded,
      .is_ours = segment_holding(loaded, PT_LOAD, (uintptr_t)visit_loaded) != NULL};
  for (int index = 0; index < loaded->dlpi_phnum; ++index) {
    if (loaded->dlpi_phdr[index].p_type == PT_DYNAMIC) {
      read_dynamic_section((const Elf64_Dyn*)(loaded->dlpi_addr + loaded->dlpi_phdr[index].p_vaddr),
                           &object);
    }
  }
  return object.symbols != NULL && visitor->visit(&object, visitor->context);
}

bool any_object(bool (*visit)(const struct object* object, void* context), void* context) {
  return dl_iterate_phdr(visit_loaded, &(struct visitor){visit, context}) != 0;
}

uint32_t gnu_hash_of(const char* name) {
  uint32_t hash = 5381;
  for (; *name != '\0'; ++name) {
    hash = hash * 33 + (unsigned char)*name;
  }
  return hash;
}

static uint32_t old_hash_of(const char* name) {
  uint32_t hash = 0;
  for (; *name != '\0'; ++name) {
    hash = (hash << 4) + (unsigned char)*name;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

static bool defines(const struct object* object, uint32_t index, const char* name) {
  const Elf64_Sym* symbol = &object->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0;
}

/* The table holds the number of buckets, the first hashed symbol, a filter's length and shift, the
 * filter, the buckets, and each symbol's hash, whose lowest bit ends a chain. */
static uint32_t find_by_gnu_hash(const struct object* object, const char* name, uint32_t hash) {
  const uint32_t* table = object->gnu_hash;
  const uint32_t* buckets = table + 4 + 2 * (size_t)table[2];
  const uint32_t* hashes = buckets + table[0];
  for (uint32_t index = buckets[hash % table[0]]; index != STN_UNDEF; ++index) {
    const uint32_t listed = hashes[index - table[1]];
    if ((listed | 1) == (hash | 1) && defines(object, index, name)) {
      return index;
    }
    if ((listed & 1) != 0) {
      break;
    }
  }
  return STN_UNDEF;
}

/* The table holds the numbers of buckets and symbols, the buckets, and each symbol's successor. */
static uint32_t find_by_old_hash(const struct object* object, const char* name) {
  const uint32_t* table = object->old_hash;
  uint32_t index = table[2 + old_hash_of(name) % table[0]];
  while (index != STN_UNDEF && !defines(object, index, name)) {
    index = table[2 + table[0] + index];
  }
  return index;
}

Elf64_Sym* definition_in(const struct object* object, const char* name, uint32_t hash) {
  uint32_t index = STN_UNDEF;
  if (object->gnu_hash != NULL && object->gnu_hash[0] != 0) {
    index = find_by_gnu_hash(object, name, hash);
  } else if (object->old_hash != NULL && object->old_hash[0] != 0) {
    index = find_by_old_hash(object, name);
  }
  return index != STN_UNDEF ? &object->symbols[index] : NULL;
}

bool set_writable(const struct object* object, const void* start, size_t bytes, bool is_writable) {
  const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
  const uintptr_t address = (uintptr_t)start;
  const uintptr_t page = address - address % page_bytes;
  const Elf64_Phdr* segment = segment_holding(object->loaded, PT_LOAD, address);
  if (segment == NULL) {
    return false;
  }
  /* After relocation, the loader seals each page that ends within this range. */
  const bool is_sealed =
      segment_holding(object->loaded, PT_GNU_RELRO, page + page_bytes - 1) != NULL;
  if ((segment->p_flags & PF_W) != 0 && !is_sealed) {
    return true;
  }
  const int protection =
      PROT_READ | (is_writable ? PROT_WRITE : 0) | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  return mprotect((void*)page, address + bytes - page, protection) == 0;
}

static bool rebind(const struct object* object, const Elf64_Rela* relocations, size_t count,
                   void* (*replacement_of)(const char* name)) {
  for (size_t index = 0; index < count; ++index) {
    void* replacement = replacement_of(
        object->names + object->symbols[ELF64_R_SYM(relocations[index].r_info)].st_name);
    if (replacement == NULL) {
      continue;
    }
    void** slot = (void**)(object->loaded->dlpi_addr + relocations[index].r_offset);
    if (!set_writable(object, slot, sizeof *slot, true)) {
      return false;
    }
    __atomic_store_n(slot, replacement, __ATOMIC_SEQ_CST); /* Another thread may be calling it. */
    set_writable(object, slot, sizeof *slot, false);
  }
  return true;
}

bool rebind_imports(const struct object* object, void* (*replacement_of)(const char* name)) {
  return rebind(object, object->plt_relocations, object->plt_relocation_count, replacement_of) &&
         rebind(object, object->relocations, object->relocation_count, replacement_of);
}

#include "redirect.h"

#include "loaded/objects.h"
#include "symbols.h"

struct redirection {
  const char* pmpi_name;
  uintptr_t real;
  uintptr_t ours;
};

static Elf64_Sym* symbol_in(const struct object* object, const char* name) {
  return definition_in(object, name, gnu_hash_of(name));
}

static void point_at(const struct object* object, Elf64_Sym* symbol, uintptr_t address) {
  if (symbol != NULL && set_writable(object, symbol, sizeof *symbol, true)) {
    symbol->st_value = address - object->loaded->dlpi_addr;
    set_writable(object, symbol, sizeof *symbol, false);
  }
}

static bool redirect_if_mpi(const struct object* object, void* context) {
  const struct redirection* wanted = context;
  Elf64_Sym* symbol = symbol_in(object, wanted->pmpi_name);
  if (symbol == NULL || object->loaded->dlpi_addr + symbol->st_value != wanted->real ||
      symbol_in(object, "PMPI_Comm_rank") == NULL) {
    return false;
  }
  point_at(object, symbol, wanted->ours);
  point_at(object, symbol_in(object, wanted->pmpi_name + 1), wanted->ours);
  return true;
}

void redirect_in_mpi(const char* pmpi_name, tutti_function ours) {
  any_object(redirect_if_mpi,
             &(struct redirection){pmpi_name, (uintptr_t)next_symbol(pmpi_name), (uintptr_t)ours});
}

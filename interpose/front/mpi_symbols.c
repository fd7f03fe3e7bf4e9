/* The MPI symbols that libtutti.so exports. It knows no MPI's types: every argument of these calls
 * is an int or a pointer, and Linux's 64-bit calling conventions give each a word of its own. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include "back_end.h"
#include "loader.h"
#include "symbols.h"

typedef uintptr_t word;
_Static_assert(sizeof(word) == 8, "Tutti needs a 64-bit platform");

#define EXPORT __attribute__((visibility("default")))

#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i

/* MPI_ERR_OTHER or MPI_ERR_INTERN, in every ABI that we know. */
enum { error_unavailable = 16 };

static int report_missing(const char* symbol, int* fortran_error) {
  fprintf(stderr, "tutti: %s was called, but no MPI library in this process has it\n", symbol);
  if (fortran_error != NULL) {
    *fortran_error = error_unavailable;
  }
  return error_unavailable;
}

/* Where calls of a collective go from now on; null if the host lacks it. */
static tutti_function bind_collective(const char* symbol, const char* c_symbol,
                                      enum tutti_call call, enum tutti_binding binding) {
  const tutti_function next = (tutti_function)next_symbol(symbol);
  const struct tutti_back_end* back_end = next != NULL ? load_back_end() : NULL;
  const tutti_function next_in_c = back_end != NULL ? (tutti_function)next_symbol(c_symbol) : NULL;
  const tutti_function ours =
      next_in_c != NULL ? back_end->bind(call, binding, next_in_c, symbol_beside) : NULL;
  return ours != NULL ? ours : next;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists. */

/* After its first call, a collective is one indirect jump. */
#define COLLECTIVE(symbol, c_symbol, call, binding, parameters, arguments, error)          \
  typedef int(*symbol##_type) parameters;                                                  \
  static int symbol##_first parameters;                                                    \
  static _Atomic symbol##_type symbol##_target = symbol##_first;                           \
  static int symbol##_first parameters {                                                   \
    const symbol##_type target =                                                           \
        (symbol##_type)bind_collective(#symbol, #c_symbol, call, tutti_binding_##binding); \
    if (target == NULL) {                                                                  \
      return report_missing(#symbol, error);                                               \
    }                                                                                      \
    atomic_store_explicit(&symbol##_target, target, memory_order_release);                 \
    return target arguments;                                                               \
  }                                                                                        \
  EXPORT int symbol parameters {                                                           \
    return atomic_load_explicit(&symbol##_target, memory_order_acquire) arguments;         \
  }

#define INIT(symbol, parameters, arguments, error)                   \
  EXPORT int symbol parameters {                                     \
    int(*next) parameters = (int(*) parameters)next_symbol(#symbol); \
    if (next == NULL) {                                              \
      return report_missing(#symbol, error);                         \
    }                                                                \
    const struct tutti_back_end* back_end = load_back_end();         \
    if (back_end == NULL) {                                          \
      return next arguments;                                         \
    }                                                                \
    back_end->enter_init();                                          \
    const int result = next arguments;                               \
    back_end->leave_init();                                          \
    return result;                                                   \
  }

/* The back end ends from within the host's Finalize, after the program's own last callbacks. */
#define FINALIZE(symbol, parameters, arguments, error)                     \
  EXPORT int symbol parameters {                                           \
    int(*next) parameters = (int(*) parameters)next_symbol(#symbol);       \
    return next != NULL ? next arguments : report_missing(#symbol, error); \
  }

/* NOLINTEND(bugprone-macro-parentheses) */

/* Fortran adds `ierror`, which mpi_f08 may leave out, and ignores what we return. */
#define FORTRAN_SPELLINGS(X, lower, UPPER, ...) \
  X(mpi_##lower, fortran, __VA_ARGS__)          \
  X(mpi_##lower##_, fortran, __VA_ARGS__)       \
  X(mpi_##lower##__, fortran, __VA_ARGS__)      \
  X(MPI_##UPPER, fortran, __VA_ARGS__)          \
  X(mpi_##lower##_f08_, f08, __VA_ARGS__)

#define C_COLLECTIVE(symbol, binding, call, arity) \
  COLLECTIVE(symbol, symbol, call, binding, (WORDS_##arity(word)), (WORDS_##arity()), NULL)

#define FORTRAN_COLLECTIVE(symbol, binding, c_symbol, call, arity)                \
  COLLECTIVE(symbol, c_symbol, call, binding, (WORDS_##arity(word), int* ierror), \
             (WORDS_##arity(), ierror), ierror)

/* Barrier has no count, and so no large-count form. */
#define LARGE_COUNT_1(symbol, call)
#define LARGE_COUNT_5(symbol, call) C_COLLECTIVE(symbol, c_large, call, 5)
#define LARGE_COUNT_6(symbol, call) C_COLLECTIVE(symbol, c_large, call, 6)
#define LARGE_COUNT_7(symbol, call) C_COLLECTIVE(symbol, c_large, call, 7)
#define LARGE_COUNT_8(symbol, call) C_COLLECTIVE(symbol, c_large, call, 8)
#define LARGE_COUNT_9(symbol, call) C_COLLECTIVE(symbol, c_large, call, 9)

#define ALL_BINDINGS(lower, UPPER, Name, arity)           \
  C_COLLECTIVE(MPI_##Name, c, tutti_call_##lower, arity)  \
  LARGE_COUNT_##arity(MPI_##Name##_c, tutti_call_##lower) \
      FORTRAN_SPELLINGS(FORTRAN_COLLECTIVE, lower, UPPER, MPI_##Name, tutti_call_##lower, arity)

#define FORTRAN_CALL(symbol, binding, KIND, parameters, arguments) \
  KIND(symbol, parameters, arguments, ierror)

/* clang-format off */
TUTTI_COLLECTIVES(ALL_BINDINGS)

INIT(MPI_Init, (WORDS_2(word)), (WORDS_2()), NULL)
INIT(MPI_Init_thread, (WORDS_4(word)), (WORDS_4()), NULL)
FINALIZE(MPI_Finalize, (void), (), NULL)

FORTRAN_SPELLINGS(FORTRAN_CALL, init, INIT, INIT, (int* ierror), (ierror))
FORTRAN_SPELLINGS(FORTRAN_CALL, init_thread, INIT_THREAD, INIT,
                  (WORDS_2(word), int* ierror), (WORDS_2(), ierror))
FORTRAN_SPELLINGS(FORTRAN_CALL, finalize, FINALIZE, FINALIZE, (int* ierror), (ierror))
/* clang-format on */

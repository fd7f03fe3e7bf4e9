/* The MPI symbols that libtutti.so exports. It knows no MPI's types: every argument of these calls
 * is an int or a pointer, and Linux's 64-bit calling conventions give each a word of its own. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include "array_bindings.h"
#include "back_end.h"
#include "exports.h"
#include "loader.h"
#include "no_report.h"
#include "redirect.h"
#include "symbols.h"

typedef uintptr_t word;
_Static_assert(sizeof(word) == 8, "Tutti needs a 64-bit platform");

#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_12(type) WORDS_10(type), type k, type l

/* What each form adds to the arguments. */
#define MORE_blocking(type)
#define MORE_nonblocking(type) , type request
#define MORE_persistent(type) , type info, type request

/* MPI_ERR_OTHER or MPI_ERR_INTERN, in every ABI that we know. */
enum { error_unavailable = 16 };

/* Hundreds of entry points would each get a copy of what is inlined. */
__attribute__((noinline)) static int report_missing(const char* symbol, int* fortran_error) {
  fprintf(stderr, "tutti: %s was called, but no MPI library in this process has it\n", symbol);
  if (fortran_error != NULL) {
    *fortran_error = error_unavailable;
  }
  return error_unavailable;
}

/* Where calls of a collective go from now on; null if the native MPI lacks it. */
__attribute__((noinline)) static tutti_function bind_collective(const char* symbol,
                                                                enum tutti_call call,
                                                                enum tutti_form form,
                                                                enum tutti_binding binding) {
  struct tutti_entry entry = {call, form, binding, (tutti_function)next_symbol(symbol)};
  const struct tutti_back_end* back_end = entry.next != NULL ? load_back_end() : NULL;
  const tutti_function ours = back_end != NULL ? back_end->bind(&entry, symbol_beside) : NULL;
  return ours != NULL ? ours : entry.next;
}

__attribute__((noinline)) static tutti_function bind_completion(const char* symbol,
                                                                enum tutti_completion call,
                                                                bool is_pmpi) {
  const tutti_function next = (tutti_function)next_symbol(symbol);
  const struct tutti_back_end* back_end = next != NULL ? load_back_end() : NULL;
  return back_end != NULL ? back_end->bind_completion(call, is_pmpi, next) : next;
}

/* `next_symbol`, looked up once. */
static tutti_function remembered(const char* symbol, _Atomic tutti_function* next) {
  if (*next == NULL) {
    *next = (tutti_function)next_symbol(symbol);
  }
  return *next;
}

static _Atomic tutti_watcher watcher;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists. */

#define WITHOUT_PARENTHESES(...) __VA_ARGS__

/* A build that counts lines would count after the function's last call, which then is no jump. */
#define ENDS_IN_A_JUMP __attribute__((no_profile_instrument_function))

/* The entry point, which jumps to `target` unless a report is on. Both ways are jumps, so the
 * return address is the program's. */
#define WATCHED(symbol, role, target, parameters, arguments, is_collective)                     \
  __attribute__((noinline)) static int symbol##_watched parameters {                            \
    const struct tutti_watched_call call = {#symbol,                                            \
                                            role,                                               \
                                            (tutti_function)(target),                           \
                                            __builtin_return_address(0),                        \
                                            {WITHOUT_PARENTHESES arguments}};                   \
    return atomic_load_explicit(&watcher, memory_order_acquire)(&call);                         \
  }                                                                                             \
  ENDS_IN_A_JUMP static int symbol##_entry parameters {                                         \
    return (atomic_load_explicit(&watcher, memory_order_relaxed) != NULL ? symbol##_watched     \
                                                                         : (target)) arguments; \
  }                                                                                             \
  EXPORT(symbol, is_collective)

/* It looks for its target in its first call. */
#define BOUND(symbol, role, binder, parameters, arguments, error, is_collective)                  \
  typedef int(*symbol##_type) parameters;                                                         \
  static int symbol##_first parameters;                                                           \
  static _Atomic symbol##_type symbol##_target = symbol##_first;                                  \
  __attribute__((cold)) static symbol##_type symbol##_bind(void) {                                \
    const symbol##_type target = (symbol##_type)binder;                                           \
    if (target != NULL) {                                                                         \
      atomic_store_explicit(&symbol##_target, target, memory_order_release);                      \
    }                                                                                             \
    return target;                                                                                \
  }                                                                                               \
  ENDS_IN_A_JUMP __attribute__((cold)) static int symbol##_first parameters {                     \
    const symbol##_type target = symbol##_bind();                                                 \
    return target != NULL ? target arguments : report_missing(#symbol, error);                    \
  }                                                                                               \
  WATCHED(symbol, role, atomic_load_explicit(&symbol##_target, memory_order_acquire), parameters, \
          arguments, is_collective)

#define COLLECTIVE(symbol, call, form, binding, parameters, arguments, error)                   \
  BOUND(symbol,                                                                                 \
        tutti_form_##form == tutti_form_blocking ? tutti_role_collective : tutti_role_start,    \
        bind_collective(#symbol, call, tutti_form_##form, tutti_binding_##binding), parameters, \
        arguments, error, true)

#define COMPLETION(symbol, call, is_pmpi, arity, role)                                             \
  BOUND(symbol, tutti_role_##role, bind_completion(#symbol, call, is_pmpi), (WORDS_##arity(word)), \
        (WORDS_##arity()), NULL, false)

#define BYSTANDER(symbol, arity, role)                                                             \
  BOUND(symbol, tutti_role_##role, next_symbol(#symbol), (WORDS_##arity(word)), (WORDS_##arity()), \
        NULL, false)

#define CONSTRUCTOR(symbol, arity, making)                                                        \
  static int symbol##_construct(WORDS_##arity(word)) {                                            \
    static _Atomic tutti_function next;                                                           \
    const struct tutti_construction call = {                                                      \
        remembered(#symbol, &next), tutti_making_##making, arity, {WORDS_##arity()}};             \
    if (call.next == NULL) {                                                                      \
      return report_missing(#symbol, NULL);                                                       \
    }                                                                                             \
    const struct tutti_back_end* back_end = loaded_back_end();                                    \
    return back_end != NULL ? back_end->construct(&call)                                          \
                            : ((int (*)(WORDS_##arity(word)))call.next)(WORDS_##arity());         \
  }                                                                                               \
  WATCHED(symbol, tutti_role_other, symbol##_construct, (WORDS_##arity(word)), (WORDS_##arity()), \
          false)

#define INIT(symbol, parameters, arguments, error)                   \
  ENDS_IN_A_JUMP static int symbol##_entry parameters {              \
    int(*next) parameters = (int(*) parameters)next_symbol(#symbol); \
    if (next == NULL) {                                              \
      return report_missing(#symbol, error);                         \
    }                                                                \
    note_start_of_mpi();                                             \
    const struct tutti_back_end* back_end = load_back_end();         \
    if (back_end == NULL) {                                          \
      return next arguments;                                         \
    }                                                                \
    take_over_completions();                                         \
    if (back_end->does_fortran_call_pmpi()) {                        \
      take_over_array_bindings();                                    \
    }                                                                \
    back_end->enter_init();                                          \
    const int result = next arguments;                               \
    watcher = back_end->leave_init(find_rival());                    \
    return result;                                                   \
  }                                                                  \
  EXPORT(symbol, false)

/* The back end ends from within the native Finalize, after the program's own last callbacks. */
#define FINALIZE(symbol, parameters, arguments, error)                     \
  ENDS_IN_A_JUMP static int symbol##_entry parameters {                    \
    int(*next) parameters = (int(*) parameters)next_symbol(#symbol);       \
    return next != NULL ? next arguments : report_missing(#symbol, error); \
  }                                                                        \
  EXPORT(symbol, false)

/* NOLINTEND(bugprone-macro-parentheses) */

/* Fortran adds `ierror`, which mpi_f08 may leave out, and ignores what we return. */
#define FORTRAN_SPELLINGS(X, lower, UPPER, ...) \
  X(lower, fortran, __VA_ARGS__)                \
  X(lower##_, fortran, __VA_ARGS__)             \
  X(lower##__, fortran, __VA_ARGS__)            \
  X(UPPER, fortran, __VA_ARGS__)                \
  X(lower##_f08_, f08, __VA_ARGS__)

#define C_COLLECTIVE(symbol, binding, call, form, arity)                           \
  COLLECTIVE(symbol, call, form, binding, (WORDS_##arity(word) MORE_##form(word)), \
             (WORDS_##arity() MORE_##form()), NULL)

#define FORTRAN_COLLECTIVE(symbol, binding, call, form, arity)                                  \
  COLLECTIVE(symbol, call, form, binding, (WORDS_##arity(word) MORE_##form(word), word ierror), \
             (WORDS_##arity() MORE_##form(), ierror), (int*)ierror)

/* Barrier has no count, and so no large-count form. */
#define LARGE_COUNT_1(...)
#define LARGE_COUNT_5 C_COLLECTIVE
#define LARGE_COUNT_6 C_COLLECTIVE
#define LARGE_COUNT_7 C_COLLECTIVE
#define LARGE_COUNT_8 C_COLLECTIVE
#define LARGE_COUNT_9 C_COLLECTIVE

#define FORTRAN_CALL(symbol, binding, KIND, parameters, arguments) \
  KIND(symbol, parameters, arguments, ierror)

/* clang-format off */
#define MPI_3_BINDINGS(lower, UPPER, Name, call, form, arity) \
  C_COLLECTIVE(Name, c, call, form, arity)                    \
  FORTRAN_SPELLINGS(FORTRAN_COLLECTIVE, lower, UPPER, call, form, arity)

#define ALL_BINDINGS(lower, UPPER, Name, call, form, arity)          \
  MPI_3_BINDINGS(mpi_##lower, MPI_##UPPER, MPI_##Name, call, form, arity) \
  LARGE_COUNT_##arity(MPI_##Name##_c, c_large, call, form, arity)

/* Open MPI 4 has the persistent forms as an extension. */
#define ALL_FORMS(lower, UPPER, Name, arity)                                                   \
  ALL_BINDINGS(lower, UPPER, Name, tutti_call_##lower, blocking, arity)                        \
  ALL_BINDINGS(i##lower, I##UPPER, I##lower, tutti_call_##lower, nonblocking, arity)           \
  ALL_BINDINGS(lower##_init, UPPER##_INIT, Name##_init, tutti_call_##lower, persistent, arity) \
  MPI_3_BINDINGS(mpix_##lower##_init, MPIX_##UPPER##_INIT, MPIX_##Name##_init,                 \
                 tutti_call_##lower, persistent, arity)

/* Fortran bindings and tools make communicators through the PMPI_ names. */
#define BOTH_NAMES(Name, arity, making)  \
  CONSTRUCTOR(MPI_##Name, arity, making) \
  CONSTRUCTOR(PMPI_##Name, arity, making)

/* They complete requests in the same way, and the native MPI must never get one of ours. */
#define BOTH_COMPLETIONS(Name, arity, role)                           \
  COMPLETION(MPI_##Name, tutti_completion_##Name, false, arity, role) \
  COMPLETION(PMPI_##Name, tutti_completion_##Name, true, arity, role)

/* The PMPI_ names stand for all of Fortran's. */
#define BOTH_BYSTANDERS(Name, arity, role) \
  BYSTANDER(MPI_##Name, arity, role)       \
  BYSTANDER(PMPI_##Name, arity, role)

TUTTI_COLLECTIVES(ALL_FORMS)
TUTTI_COMPLETIONS(BOTH_COMPLETIONS)
TUTTI_CONSTRUCTORS(BOTH_NAMES)
TUTTI_BYSTANDERS(BOTH_BYSTANDERS)

/* A binding such as Julia's looks its functions up in the MPI library itself, and may be given a
 * request that C code got from us. Our own entry points find the real functions first. */
#define TAKE_OVER(Name, arity, role)                                \
  MPI_##Name##_bind();                                              \
  if (PMPI_##Name##_bind() != NULL) {                               \
    redirect_in_mpi("PMPI_" #Name, (tutti_function)PMPI_##Name##_entry); \
  }

static void take_over_each_completion(void) { TUTTI_COMPLETIONS(TAKE_OVER) }

static void take_over_completions(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, take_over_each_completion);
}

INIT(MPI_Init, (WORDS_2(word)), (WORDS_2()), NULL)
INIT(MPI_Init_thread, (WORDS_4(word)), (WORDS_4()), NULL)
/* A tool that comes before Tutti starts MPI through these. */
INIT(PMPI_Init, (WORDS_2(word)), (WORDS_2()), NULL)
INIT(PMPI_Init_thread, (WORDS_4(word)), (WORDS_4()), NULL)
FINALIZE(MPI_Finalize, (void), (), NULL)

FORTRAN_SPELLINGS(FORTRAN_CALL, mpi_init, MPI_INIT, INIT, (int* ierror), (ierror))
FORTRAN_SPELLINGS(FORTRAN_CALL, mpi_init_thread, MPI_INIT_THREAD, INIT,
                  (WORDS_2(word), int* ierror), (WORDS_2(), ierror))
FORTRAN_SPELLINGS(FORTRAN_CALL, mpi_finalize, MPI_FINALIZE, FINALIZE, (int* ierror), (ierror))
/* clang-format on */

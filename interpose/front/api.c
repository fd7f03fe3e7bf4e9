/* The functions of tutti.h. */
#include <stddef.h>

#include "loader.h"

#pragma GCC visibility push(default)
#include "tutti.h"
#pragma GCC visibility pop

const char* tutti_version(void) { return TUTTI_VERSION_TEXT; }

uint64_t tutti_calls_served(void) {
  const struct tutti_back_end* back_end = loaded_back_end();
  return back_end != NULL ? back_end->calls_served() : 0;
}

uint64_t tutti_calls_passed(void) {
  const struct tutti_back_end* back_end = loaded_back_end();
  return back_end != NULL ? back_end->calls_passed() : 0;
}

const char* tutti_last_algorithm(void) {
  const struct tutti_back_end* back_end = loaded_back_end();
  return back_end != NULL ? back_end->last_algorithm() : "";
}

const char* tutti_last_parameters(void) {
  const struct tutti_back_end* back_end = loaded_back_end();
  return back_end != NULL ? back_end->last_parameters() : "";
}

const char* tutti_last_transport(void) {
  const struct tutti_back_end* back_end = loaded_back_end();
  return back_end != NULL ? back_end->last_transport() : "";
}

int tutti_force_algorithm(const void* communicator, const char* choices) {
  if (communicator == NULL) {
    return TUTTI_ERROR_ARGUMENT;
  }
  const struct tutti_back_end* back_end = loaded_back_end();
  if (back_end == NULL) {
    return choices == NULL ? TUTTI_ERROR_ARGUMENT : TUTTI_ERROR_INACTIVE;
  }
  /* Null `choices` go on too, so that the other ranks are not left waiting. */
  return back_end->force_algorithm(communicator, choices);
}

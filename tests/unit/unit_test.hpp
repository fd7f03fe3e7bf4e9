// CMocka for C++. Include it last: its macros clash with names in the standard library.
#pragma once

#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>

extern "C" {
#include <cmocka.h>
}

inline void assert_contains(const std::string& text, const std::string& part) {
  if (text.find(part) == std::string::npos) {
    fail_msg("\"%s\" does not contain \"%s\"", text.c_str(), part.c_str());
  }
}

/// The message of the exception that `action` throws; empty if it throws none.
template <typename Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

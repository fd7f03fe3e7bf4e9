#pragma once

#include <dlfcn.h>
#include <tutti.h>

#include <cstdint>

namespace tutti::bench {

/// tutti.h's functions are looked up at run time, so that one program can be timed with Tutti
/// linked, preloaded or absent. Absent, they are null.
struct Library {
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define TUTTI_FIND(name)         \
  decltype(&tutti_##name) name = \
      reinterpret_cast<decltype(&tutti_##name)>(dlsym(RTLD_DEFAULT, "tutti_" #name))
  TUTTI_FIND(calls_served);
  TUTTI_FIND(last_algorithm);
  TUTTI_FIND(last_parameters);
  TUTTI_FIND(force_algorithm);
#undef TUTTI_FIND
  // NOLINTEND(bugprone-macro-parentheses)

  [[nodiscard]] bool is_loaded() const { return calls_served != nullptr; }
};

inline const Library& library() {
  static const Library found;
  return found;
}

inline std::uint64_t calls_served() { return library().is_loaded() ? library().calls_served() : 0; }

}  // namespace tutti::bench

// Overwrites memory as it is freed, so that a use after that fails at once, and in the same way
// whatever ran before. AddressSanitizer does better by itself.
#ifndef __SANITIZE_ADDRESS__
#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* memory = std::malloc(bytes)) {
    return memory;
  }
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) {
    // Unlike memset, the compiler may not drop it.
    explicit_bzero(memory, malloc_usable_size(memory));
    std::free(memory);
  }
}

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  operator delete(memory);
}
#endif

// A program may bring its own copy of a library that we use, in another version but with the same
// names: hwloc 1, or libdwarf beside libdw. The loader would bind our calls to those. So such a
// library lives behind a small module, in a link-map namespace of its own.
//
// That namespace also has its own C library. Neither side may free what the other has allocated.
#pragma once

#include <string>

namespace tutti {

/// A function of a module of this folder, which stays loaded. Null if it cannot be loaded, and
/// `failure` then says why.
void* function_apart(const char* module, const char* symbol, std::string& failure);

}  // namespace tutti

/* Loads a library with RTLD_LOCAL, as Python loads a module, and calls its `run`. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  int (*run)(void) = library != NULL ? dlsym(library, "run") : NULL;
  if (run == NULL) {
    fprintf(stderr, "open-locally: %s\n", dlerror());
    return 2;
  }
  return run();
}

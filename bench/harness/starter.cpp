// tutti-bench and tutti-calibrate as they are installed. Each is a module for each family of MPIs,
// which names no MPI library; this loads the MPI that fits the launcher, and then the module.
#include <dlfcn.h>
#include <fmt/format.h>
#include <tutti.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "common/installation.hpp"
#include "common/text.hpp"

namespace tutti::bench {
namespace {

namespace fs = std::filesystem;

struct Family {
  std::string_view name;
  const char* launchers_mark;  ///< A variable that only the family's own launcher sets.
  const char* usual_protocol;  ///< One that other launchers set for the protocol that it prefers.
  std::array<const char*, 2> sonames;
};

constexpr std::array<Family, 2> families = {{
    {"openmpi", "OMPI_COMM_WORLD_SIZE", "PMIX_RANK", {"libmpi.so.40", "libmpi.so.40"}},
    {"mpich", "MPI_LOCALNRANKS", "PMI_RANK", {"libmpi.so.12", "libmpich.so.12"}},
}};

struct Mpi {
  std::string_view family;
  fs::path library;  ///< Empty for the one that Tutti was built with.
};

/// Where the user's MPI would be: beside its launcher, or where its module points.
std::vector<fs::path> library_folders(bool is_parent_a_launcher) {
  std::vector<fs::path> folders;
  std::error_code error;
  const fs::path parent = fs::read_symlink(fmt::format("/proc/{}/exe", getppid()), error);
  if (is_parent_a_launcher && !error) {
    for (const char* folder : {"lib", "lib64", "lib/release"}) {
      folders.push_back(parent.parent_path().parent_path() / folder);
    }
  }
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(search_path == nullptr ? "" : search_path, ":")) {
    folders.emplace_back(folder);
  }
  return folders;
}

const Family* family_with(const char* Family::*variable) {
  for (const Family& family : families) {
    if (std::getenv(family.*variable) != nullptr) {
      return &family;
    }
  }
  return nullptr;
}

Mpi find_mpi() {
  const Family* launchers = family_with(&Family::launchers_mark);
  for (const fs::path& folder : library_folders(launchers != nullptr)) {
    for (const Family& family : families) {
      for (const char* soname : family.sonames) {
        if (std::error_code error;
            (launchers == nullptr || launchers == &family) && fs::exists(folder / soname, error)) {
          return {family.name, folder / soname};
        }
      }
    }
  }
  if (launchers != nullptr) {
    return {launchers->name};
  }
  const Family* usual = family_with(&Family::usual_protocol);
  const bool is_built =
      usual != nullptr &&
      !own_library(fmt::format("tutti/tools/libmpi-{}.so", usual->name), "../bench").empty();
  return {is_built ? usual->name : TUTTI_FIRST_FAMILY};
}

int start(int argc, char** argv) {
  const Mpi mpi = find_mpi();
  const fs::path module =
      own_library(fmt::format("tutti/tools/lib" TUTTI_TOOL "-{}.so", mpi.family), ".");
  if (module.empty()) {
    throw std::runtime_error{
        fmt::format("this job's MPI is of the {} family, for which Tutti {} was not built; name "
                    "its compiler wrapper in -Dother_mpicc",
                    mpi.family, tutti_version())};
  }
  load_library(mpi.library.empty()
                   ? own_library(fmt::format("tutti/tools/libmpi-{}.so", mpi.family), "../bench")
                   : mpi.library,
               RTLD_NOW | RTLD_GLOBAL);
  return reinterpret_cast<int (*)(int, char**)>(load_library(module, RTLD_NOW, "main"))(argc, argv);
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  try {
    return tutti::bench::start(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "tutti-" TUTTI_TOOL ": {}\n", error.what());
    return 2;
  }
}

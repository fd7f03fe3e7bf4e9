#include "transport/fabric/close_on_exec.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <span>
#include <string_view>
#include <system_error>
#include <vector>

namespace tutti::fabric {
namespace {

int closing_socket(int domain, int type, int protocol) {
  return socket(domain, type | SOCK_CLOEXEC, protocol);
}
int closing_socketpair(int domain, int type, int protocol, int* ends) {
  return socketpair(domain, type | SOCK_CLOEXEC, protocol, ends);
}
int closing_accept(int listener, sockaddr* address, socklen_t* bytes) {
  return accept4(listener, address, bytes, SOCK_CLOEXEC);
}
int closing_epoll_create(int /*size_or_flags*/) { return epoll_create1(EPOLL_CLOEXEC); }
int closing_eventfd(unsigned count, int flags) { return eventfd(count, flags | EFD_CLOEXEC); }
int closing_pipe(int* ends) { return pipe2(ends, O_CLOEXEC); }

/// Null if the function creates no descriptor.
void* replacement_of(std::string_view function) {
  static const std::array<std::pair<std::string_view, void*>, 7> replacements{
      {{"socket", reinterpret_cast<void*>(closing_socket)},
       {"socketpair", reinterpret_cast<void*>(closing_socketpair)},
       {"accept", reinterpret_cast<void*>(closing_accept)},
       {"epoll_create", reinterpret_cast<void*>(closing_epoll_create)},
       {"epoll_create1", reinterpret_cast<void*>(closing_epoll_create)},
       {"eventfd", reinterpret_cast<void*>(closing_eventfd)},
       {"pipe", reinterpret_cast<void*>(closing_pipe)}}};
  for (const auto& [name, replacement] : replacements) {
    if (name == function) {
      return replacement;
    }
  }
  return nullptr;
}

/// A shared library as the dynamic linker has mapped it.
class MappedLibrary {
 public:
  explicit MappedLibrary(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type == PT_DYNAMIC) {
        dynamic_ = at<const Elf64_Dyn>(base_ + segment.p_vaddr);
      } else if (segment.p_type == PT_GNU_RELRO) {
        first_read_only_ = page_of(base_ + segment.p_vaddr);
        past_read_only_ = page_of(base_ + segment.p_vaddr + segment.p_memsz);
      }
    }
  }

  void rebind_imports() const {
    rebind(DT_JMPREL, DT_PLTRELSZ);
    rebind(DT_RELA, DT_RELASZ);
  }

 private:
  template <typename Object>
  static Object* at(std::uintptr_t address) {
    return reinterpret_cast<Object*>(address);
  }

  static std::uintptr_t page_of(std::uintptr_t address) {
    return address - address % static_cast<std::uintptr_t>(getpagesize());
  }

  [[nodiscard]] std::uintptr_t value_of(int tag) const {
    for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) {
        return entry->d_un.d_val;
      }
    }
    return 0;
  }

  /// Only some dynamic linkers have added the base.
  template <typename Entry>
  [[nodiscard]] const Entry* table_of(int tag) const {
    const std::uintptr_t address = value_of(tag);
    return at<const Entry>(address < base_ ? base_ + address : address);
  }

  void rebind(int table_tag, int size_tag) const {
    const auto* symbols = table_of<Elf64_Sym>(DT_SYMTAB);
    const auto* names = table_of<char>(DT_STRTAB);
    for (const Elf64_Rela& relocation :
         std::span(table_of<Elf64_Rela>(table_tag), value_of(size_tag) / sizeof(Elf64_Rela))) {
      if (void* replacement =
              replacement_of(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name)) {
        write(base_ + relocation.r_offset, replacement);
      }
    }
  }

  void write(std::uintptr_t slot, void* function) const {
    const auto protect = [&](int protection) {
      if (slot >= first_read_only_ && slot < past_read_only_ &&
          mprotect(at<void>(page_of(slot)), 1, protection) != 0) {
        throw std::system_error(errno, std::generic_category(),
                                "libfabric's descriptors cannot be kept from child processes");
      }
    };
    protect(PROT_READ | PROT_WRITE);
    std::atomic_ref(*at<void*>(slot)).store(function);
    protect(PROT_READ);
  }

  std::uintptr_t base_;
  const Elf64_Dyn* dynamic_ = nullptr;
  std::uintptr_t first_read_only_ = 0;
  std::uintptr_t past_read_only_ = 0;
};

}  // namespace

void make_descriptors_close_on_exec() {
  static_assert(sizeof(void*) == sizeof(Elf64_Addr));
  std::vector<MappedLibrary> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* found) {
        const std::string_view path = info->dlpi_name;
        const std::string_view file = path.substr(path.rfind('/') + 1);
        if (file.starts_with("libfabric.so") || file.ends_with("-fi.so")) {
          static_cast<std::vector<MappedLibrary>*>(found)->emplace_back(*info);
        }
        return 0;
      },
      &libraries);
  for (const MappedLibrary& library : libraries) {
    library.rebind_imports();
  }
}

}  // namespace tutti::fabric

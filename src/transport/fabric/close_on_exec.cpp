#include "transport/fabric/close_on_exec.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string_view>
#include <system_error>

extern "C" {
#include "loaded/objects.h"
}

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
void* replacement_of(const char* function) {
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

bool fails_to_rebind(const object* library, void* /*context*/) {
  const std::string_view path = library->loaded->dlpi_name;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return (file.starts_with("libfabric.so") || file.ends_with("-fi.so")) &&
         !rebind_imports(library, replacement_of);
}

}  // namespace

void make_descriptors_close_on_exec() {
  if (any_object(fails_to_rebind, nullptr)) {
    throw std::system_error(errno, std::generic_category(),
                            "libfabric's descriptors cannot be kept from child processes");
  }
}

}  // namespace tutti::fabric

#include "transport/fabric/close_on_exec.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string_view>
#include <system_error>

#include "transport/fabric/library.hpp"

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

}  // namespace

void make_descriptors_close_on_exec() {
  if (!rebind_imports_of_libfabric(replacement_of)) {
    throw std::system_error(errno, std::generic_category(),
                            "libfabric's descriptors cannot be kept from child processes");
  }
}

}  // namespace tutti::fabric

#include "transport/fabric/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <stdexcept>
#include <vector>

#include "transport/fabric/fabric.hpp"
#include "transport/fabric/memory_monitor.hpp"

namespace tutti {
namespace {

std::string_view variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

/// Adds those of the entries NAME=VALUE whose variable is not set. `setenv` may free the list that
/// another thread's `getenv` is reading, so this publishes a new list and leaves the old one alone.
void add_variables(std::vector<const char*> entries) {
  std::erase_if(entries, [](std::string_view entry) {
    return std::getenv(std::string(entry.substr(0, entry.find('='))).c_str()) != nullptr;
  });
  if (entries.empty()) {
    return;
  }
  // Never destroyed: they must outlive this library.
  static auto& lists = *new std::list<std::vector<char*>>;
  static auto& texts = *new std::list<std::string>;
  const std::atomic_ref published(environ);
  std::vector<char*>& all = lists.emplace_back();
  for (char** entry = published.load(); entry != nullptr && *entry != nullptr; ++entry) {
    all.push_back(*entry);
  }
  for (const char* entry : entries) {
    all.push_back(texts.emplace_back(entry).data());
  }
  all.push_back(nullptr);
  published.store(all.data());
}

}  // namespace

void prepare_fabric_environment() {
  add_variables(
      {// Debian's build loads libinfinipath, which would otherwise take over the program's signals.
       "IPATH_NO_BACKTRACE=1", "FI_TCP_STAGING_SBUF_SIZE=0", "FI_NET_STAGING_SBUF_SIZE=0",
       // Else each open operation holds 16 KiB.
       "FI_TCP_MAX_RX_SIZE=128", "FI_TCP_MAX_SAVED=65536"});
}

void fabric::prepare_for_hardware(const Library& library, bool was_loaded) {
  if (!was_loaded) {
    // Else a sender over verbs stalls after a hundred messages to a peer that is not polling.
    add_variables({"FI_OFI_RXM_USE_SRX=1"});
  }
  const char* chosen = std::getenv("FI_MR_CACHE_MONITOR");
  if (chosen != nullptr && *chosen != '\0') {
    return;
  }
  // An empty value names no monitor, but it keeps ours out.
  const bool is_too_late = was_loaded || chosen != nullptr;
  if (const std::string_view monitor = is_too_late ? "" : kernel_monitor(library.version());
      !monitor.empty()) {
    add_variables({fmt::format("FI_MR_CACHE_MONITOR={}", monitor).c_str()});
  } else {
    forgo_registration_cache(library);
  }
}

void fabric::require_environment_for(const Provider& provider) {
  if (provider.is_tcp()) {
    const char* name =
        provider.name == "net" ? "FI_NET_STAGING_SBUF_SIZE" : "FI_TCP_STAGING_SBUF_SIZE";
    if (variable(name) != "0") {
      throw std::runtime_error(
          fmt::format("{} is not 0, so a finished send might never leave its sender", name));
    }
    return;
  }
  // opx takes its key from nowhere else, and the job's is not known while variables can be set.
  if (const std::string_view uuid = variable("FI_OPX_UUID");
      provider.name == "opx" && (uuid.empty() || uuid.size() > 32 ||
                                 uuid.find_first_not_of("0123456789abcdefABCDEF") != uuid.npos)) {
    throw std::runtime_error(
        "opx needs FI_OPX_UUID: up to 32 hexadecimal digits, unique to the job and the same on all "
        "its ranks");
  }
}

}  // namespace tutti

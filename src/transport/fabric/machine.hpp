// What the operating system says about this host's networks and this process's descriptors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace tutti::fabric {

/// The name of an active RDMA or Slingshot device; empty if there is none.
std::string fast_nic(const std::filesystem::path& classes = "/sys/class");

/// In Mbit/s; 0 if unknown.
int interface_speed(const std::string& interface,
                    const std::filesystem::path& classes = "/sys/class");

std::string host_name();

/// Makes room for `count` more descriptors, by raising the soft limit if need be. Throws if the
/// hard limit is too low.
void reserve_descriptors(std::size_t count);

}  // namespace tutti::fabric

// What the operating system says about this host's networks and this process's descriptors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace tutti::fabric {

/// The name of an active RDMA or Slingshot device; empty if there is none.
std::string fast_nic(const std::filesystem::path& sysfs = "/sys");

/// In Mbit/s; 0 if unknown.
int interface_speed(const std::string& interface, const std::filesystem::path& sysfs = "/sys");

/// How much further than its own memory the NIC of a libfabric domain is from a NUMA node, in the
/// firmware's units. 0 if unknown.
int nic_distance(const std::string& domain, int node, const std::filesystem::path& sysfs = "/sys");

/// The NUMA node on which the calling thread runs.
int own_numa_node();

/// Makes room for `count` more descriptors, by raising the soft limit if need be. Throws if the
/// hard limit is too low.
void reserve_descriptors(std::size_t count);

}  // namespace tutti::fabric

#pragma once

namespace tutti::bench {

/// Collective, on two ranks of one host. Prints what a bare TCP connection over loopback achieves.
void measure_socket();

}  // namespace tutti::bench

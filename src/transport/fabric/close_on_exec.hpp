#pragma once

namespace tutti::fabric {

/// Makes libfabric, and the providers that it has loaded so far, create every descriptor as
/// close-on-exec. Throws if it cannot.
///
/// libfabric has no setting for that, and accepts connections inside any poll without a word, while
/// `system` and `posix_spawn` run no fork handler. So the calls that create descriptors are rebound
/// in these libraries' own tables of imports. The rest of the process is left alone.
void make_descriptors_close_on_exec();

}  // namespace tutti::fabric

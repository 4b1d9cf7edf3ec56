#pragma once

namespace perdix {

/// How much a record matters. The values are stored in history.
enum class Level : unsigned char { trace = 0, debug = 1, info = 2, warning = 3, error = 4 };

/// Who speaks in a record that is part of a conversation. The values are stored in history.
enum class Role : unsigned char { none = 0, system = 1, user = 2, assistant = 3 };

}  // namespace perdix

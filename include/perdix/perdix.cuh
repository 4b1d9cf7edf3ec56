// All of perdix, for programs that use a GPU.
#pragma once

#include <perdix/device.hpp>
#include <perdix/kernels.hpp>
#include <perdix/perdix.hpp>
#include <perdix/queue.hpp>

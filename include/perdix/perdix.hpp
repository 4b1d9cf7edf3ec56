// perdix for host code. It needs no CUDA.
#pragma once

#include <perdix/error.hpp>
#include <perdix/level.hpp>
#include <perdix/printf.hpp>
#include <perdix/producer.hpp>
#include <perdix/tokens.hpp>
#include <perdix/writer.hpp>

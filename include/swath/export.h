/// @file
/// The macro that marks what the shared library exports, for the C and the C++ headers alike.
#ifndef SWATH_EXPORT_H
#define SWATH_EXPORT_H

/// @def SWATH_API
/// Marks a function or class that the shared library exports. Programs do not need to use it.

// A DLL exports only functions and type information, which a program can use without `dllimport`.
// So callers define nothing, whether they link the static library or the shared one.
#if defined(_WIN32) && defined(SWATH_BUILDING_DLL)
#define SWATH_API __declspec(dllexport)
#elif defined(_WIN32) || !defined(__GNUC__)
#define SWATH_API
#else
#define SWATH_API __attribute__((visibility("default")))
#endif

#endif

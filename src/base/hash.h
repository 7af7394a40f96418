/* A hash for telling data apart, though not against an adversary. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

/* SplitMix64's steps, through which every bit reaches all. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

#endif

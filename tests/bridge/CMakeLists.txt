perdix_test(parcels SOURCES parcels_test.cpp USES perdix_parcels perdix_protocol perdix_ring perdix_os)

if(TARGET perdix-bridge)
  perdix_system_test(bridge
    SOURCES access_test.cpp carrying_test.cpp identity.cpp nonce_test.cpp outage_test.cpp server.cpp
    USES perdix::perdix perdix_parcels perdix_protocol perdix_ring perdix_nats)
  add_dependencies(bridge-tests perdix-bridge)
endif()

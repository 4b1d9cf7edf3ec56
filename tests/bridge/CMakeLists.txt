perdix_test(parcels
  SOURCES pace_test.cpp parcels_test.cpp upload_test.cpp
  USES perdix_bridge_pace perdix_parcels perdix_protocol perdix_records perdix_ring perdix_os)

if(TARGET perdix-bridge)
  perdix_system_test(bridge
    SOURCES access_test.cpp carrying_test.cpp cluster_test.cpp identity.cpp nonce_test.cpp outage_test.cpp proxy.cpp
            server.cpp slow_link_test.cpp
    USES perdix::perdix perdix_format perdix_parcels perdix_protocol perdix_records perdix_ring perdix_nats)
  add_dependencies(bridge-tests perdix-bridge)
endif()

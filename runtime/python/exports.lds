{
  global:
    PyInit__c_api;
  local:
    *;
};

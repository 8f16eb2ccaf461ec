{
  global:
    TF_*;
    TFE_*;
  local:
    *;
};

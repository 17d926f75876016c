# Wikimedia's GitLab. Kokkuri builds the variants of .pipeline/blubber.yaml.
include:
  - component: "${CI_SERVER_FQDN}/repos/releng/kokkuri/images@2"

stages: [test, publish]

.merge-request:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

run-tests:
  extends: [.kokkuri:build-and-run-image, .merge-request]
  variables:
    BUILD_VARIANT: test

build-image:
  extends: [.kokkuri:build-image, .merge-request]
  variables:
    BUILD_VARIANT: production

# Only a trusted runner may push to the registry, and it runs only for a protected tag or branch.
publish-image:
  extends: .kokkuri:build-and-publish-image
  stage: publish
  tags: [trusted]
  rules:
    - if: $CI_COMMIT_TAG =~ /^v[0-9]/ && $CI_COMMIT_REF_PROTECTED == "true"
  variables:
    BUILD_VARIANT: production
    PUBLISH_IMAGE_TAG: $CI_COMMIT_TAG
